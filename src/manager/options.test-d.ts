import type { KubeConfig } from "@kubernetes/client-node";
import { expectTypeOf, test } from "vitest";
import type { Logger } from "winston";
import type { ManagerOptions } from "./options.js";

test("winston's Logger and client-node's KubeConfig are options as they are", () => {
  expectTypeOf<{ logger: Logger; kubeconfig: KubeConfig }>().toExtend<ManagerOptions>();
  expectTypeOf<{ logger: Console }>().not.toExtend<ManagerOptions>();
});
