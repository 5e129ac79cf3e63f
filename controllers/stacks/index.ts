import { defineTask, type Task } from "oncrd";
import { type StacksOptions, settingsOf } from "./options.js";

export type { StacksOptions };

/**
 * A leader task that applies each subfolder of a directory as a stack of manifests, and prunes what
 * leaves it. An object whose CRD is absent waits for it.
 */
export function stacks(options: StacksOptions): Task {
  const settings = settingsOf(options);
  return defineTask({
    name: settings.name,
    rbac: [
      { apiGroups: [""], resources: ["configmaps"], verbs: ["get", "list", "create", "patch", "delete"] },
      ...settings.rbac,
    ],
    async run(context) {
      // Loaded here, so that importing oncrd/controllers loads no YAML parser and no file watcher.
      const { runStacks } = await import("./run.js");
      await runStacks(settings, context);
    },
  });
}
