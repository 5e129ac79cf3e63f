export { superviseEach } from "./async/supervise-each.js";
export type { Availability } from "./definitions/availability.js";
export type { Child, ChildResult, ChildrenResult } from "./definitions/children.js";
export { type StatusCondition, setCondition } from "./definitions/conditions.js";
export type {
  Cache,
  CacheListOptions,
  ConditionContext,
  Context,
  EventOptions,
  KindRef,
  MapContext,
  StatusFields,
  TaskContext,
} from "./definitions/context.js";
export { type CustomObject, defineCRD } from "./definitions/crd/define.js";
export { builtInSchema } from "./definitions/crd/openapi.js";
export { defineController, defineGroup, defineTask, generationChanged, watch } from "./definitions/define.js";
export type { ExplainedObject, ExplainQuery, Explanation, ObjectCounts } from "./definitions/explanation.js";
export type { NeedOptions, ReadListOptions } from "./definitions/reads.js";
export type { Reason, Report, State, StopReason } from "./definitions/report.js";
export type { AdmissionContext, ResourceWebhook } from "./definitions/resource-webhook.js";
export { TerminalError } from "./definitions/terminal-error.js";
export type { Controller, Group, PolicyRule, Result, Task, Watch } from "./definitions/types.js";
export {
  type AdmissionDecision,
  type AdmissionRequest,
  type AdmissionWebhook,
  type ConversionWebhook,
  defineWebhook,
  type JsonPatchOperation,
  type Webhook,
  type WebhookContext,
} from "./definitions/webhook.js";
export { parseDuration } from "./input/duration.js";
export type {
  ApplyOptions,
  Client,
  ConditionalWriter,
  DeepPartial,
  DeleteOptions,
  ListOptions,
  MergePatch,
  NewObject,
  StatusOf,
  SubresourceOptions,
  WriteOptions,
} from "./kube/client/types.js";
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
export type { HealthCheck } from "./servers/probes.js";
export type {
  ControllerStatus,
  InformerStatus,
  ReplicaReport,
  ReplicaStatus,
  ShardStatus,
  Status,
} from "./supervisor/status.js";
export type { Logger } from "./telemetry/logger.js";
