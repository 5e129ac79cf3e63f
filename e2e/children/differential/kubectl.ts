// The edits that people make, each by one call of kubectl on many objects.
import { writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { runKubectl } from "../../../src/testing/kubectl.js";

export function kubectlOn({ kubeconfig }, namespace, resource) {
  const folder = dirname(kubeconfig);
  const file = join(folder, `${namespace}.json`);
  const run = (args, env?) =>
    runKubectl(["--namespace", namespace, ...args], {
      KUBECONFIG: kubeconfig,
      KUBECACHEDIR: join(folder, "kubectl"),
      ...env,
    });
  const save = (items) => writeFile(file, JSON.stringify({ apiVersion: "v1", kind: "List", items }));
  return {
    run,
    save,
    file,
    namesOf: (objects) => objects.map(({ metadata }) => `${resource}/${metadata.name}`),
  };
}

/** As in `command("set image", "web=two")`. */
export const command =
  (verb, ...args) =>
  (kubectl, objects) =>
    kubectl.run([...verb.split(" "), ...kubectl.namesOf(objects), ...args]);

/** `kubectl edit`, with an editor that makes this change. */
export const edit = (change) => async (kubectl, objects) => {
  const edited = structuredClone(objects);
  for (const object of edited) {
    delete object.metadata.managedFields;
    change(object);
  }
  await kubectl.save(edited);
  await kubectl.run(["edit", "--output=json", "--validate=false", ...kubectl.namesOf(objects)], {
    KUBE_EDITOR: `cp ${kubectl.file}`,
  });
};

/** `kubectl apply` of a file that has these fields. */
export const apply =
  (fields, ...flags) =>
  async (kubectl, objects) => {
    await kubectl.save(
      objects.map(({ apiVersion, kind, metadata: { name } }) => ({
        apiVersion,
        kind,
        metadata: { name },
        ...fields,
      })),
    );
    await kubectl.run(["apply", "--validate=false", "--filename", kubectl.file, ...flags]);
  };

export const serverSide = (fields) => apply(fields, "--server-side", "--force-conflicts");
