import { once } from "node:events";
import { exportsFor } from "../dist/src/cli/dev/banner.js";
import { findProgram } from "../dist/src/testing/programs.js";
import { probeAddress } from "./commands.js";
import { dim, printState } from "./output.js";

/** Prints commands to try, then each change of state, until Ctrl-C. */
export async function keep(cluster, running) {
  const { manager } = running;
  const interrupted = Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
  const address = probeAddress(running);
  console.log(`
The status page is at http://${address}. In another terminal, in this folder, try:

  ${exportsFor({ kubeconfig: cluster.kubeconfig, kubectl: await findProgram("kubectl") })}
  kubectl apply -f demo/crds/certificates.yaml
  kubectl delete -f demo/crds/servicemonitors.yaml
  kubectl delete -f examples/webapp/crds/httproutes.yaml
  kubectl label namespace team-b settings-
  kubectl get mirrors,configmaps,ingresses --all-namespaces
  node dist/src/cli/main.js status http://${address}
  node dist/src/cli/main.js explain settings http://${address}

${dim("Changes of state appear below. Ctrl-C stops the cluster and removes it.")}`);

  const shown = new Map(manager.status().controllers.map(({ name, state }) => [name, state]));
  const changes = manager.status$.subscribe(({ controllers }) => {
    for (const row of controllers) {
      if (shown.get(row.name) !== row.state) printState(new Date(row.since).toLocaleTimeString(), row);
      shown.set(row.name, row.state);
    }
  });
  await interrupted;
  changes.unsubscribe();
}
