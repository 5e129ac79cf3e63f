export { parseDuration } from "./async/duration.js";
export { superviseEach } from "./async/supervise-each.js";
export { type StatusCondition, setCondition } from "./controller/conditions.js";
export type {
  Cache,
  CacheListOptions,
  ConditionContext,
  Context,
  EventOptions,
  KindRef,
  MapContext,
  TaskContext,
} from "./controller/context.js";
export { defineController, defineGroup, defineTask, generationChanged, watch } from "./controller/define.js";
export type { Controller, Group, PolicyRule, Result, Task, Watch } from "./controller/definitions.js";
export type { Reason, Report, State, StopReason } from "./controller/states.js";
export { TerminalError } from "./controller/terminal-error.js";
export type { ApplyOptions, Client, ListOptions } from "./kube/client-types.js";
export { ApiError, ResourceUnavailableError } from "./kube/errors.js";
export type {
  DeepReadonly,
  Key,
  KeyLike,
  KubeObject,
  ObjectMeta,
  OwnerReference,
  UntypedObject,
} from "./kube/objects.js";
export {
  type ObjectOf,
  type ResolvedResource,
  type Resource,
  type ResourceOptions,
  type ResourceRef,
  resource,
  type Wire,
} from "./kube/resource.js";
export type { LabelSelector, Labels } from "./kube/selectors.js";
export type { Item } from "./manager/items.js";
export { ShutdownTimeoutError } from "./manager/lifecycle.js";
export { Manager } from "./manager/manager.js";
export type { ManagerOptions } from "./manager/options.js";
export type { HealthCheck } from "./manager/probes.js";
export {
  type AdmissionDecision,
  type AdmissionRequest,
  type AdmissionWebhook,
  type ConversionWebhook,
  defineWebhook,
  type JsonPatchOperation,
  type Webhook,
  type WebhookContext,
} from "./manager/webhook.js";
export type { ControllerStatus, InformerStatus, Status } from "./supervisor/status.js";
export type { Logger } from "./telemetry/logger.js";
