import { BehaviorSubject, catchError, combineLatest, EMPTY, map, type Observable, of, startWith } from "rxjs";
import { childOf, onAbort, subscribe } from "../async/signals.js";
import { superviseEach } from "../async/supervise-each.js";
import type { Cluster } from "../cluster/cluster.js";
import type { Controller, Group } from "../definitions/types.js";
import { InputError } from "../input/validation.js";
import type { OwnReport } from "../supervisor/blocked.js";
import type { Environment } from "../supervisor/environment.js";
import { superviseItem } from "../supervisor/group.js";
import { controllersOf } from "./items.js";
import { identityOf, isSameCluster, type Member, readMembers } from "./member-access.js";
import { followMemberSecrets, type MemberSecrets } from "./member-secrets.js";
import type { Parts } from "./parts.js";

const NO_SECRETS: MemberSecrets = { kubeconfigs: new Map(), problem: undefined, isSettled: true };

/** Runs the controllers that are meant for members in each member cluster, until `signal` fires. */
export async function superviseMembers(
  { settings, clusters, log }: Parts,
  items$: Observable<ReadonlyMap<string, Controller | Group>>,
  environment: Environment,
  signal: AbortSignal,
): Promise<void> {
  const { memberSecretSelector } = settings;
  const { board, disabled } = environment;

  /** Gives every controller of every item one row with this report. */
  const showForAll = (cluster: string | undefined, report: OwnReport, until: AbortSignal): Promise<void> =>
    superviseEach(
      items$,
      async (_, item, stop) => {
        const show = ({ name }: Controller): Promise<void> => {
          const isOff = disabled.has(name) || disabled.has(item.name);
          return board.show({ name, cluster }, isOff ? { state: "disabled" } : report, stop);
        };
        await Promise.all(controllersOf(item).map(show));
      },
      until,
    );

  const state$ = new BehaviorSubject({ members: new Map<string, Member>(), problem: NO_SECRETS.problem });

  async function superviseMember(name: string, left: AbortSignal): Promise<void> {
    const member = state$.value.members.get(name);
    if (!member?.access) {
      return showForAll(name, { state: "failed", reason: "InvalidKubeconfig", message: member?.flaw }, left);
    }
    const access$ = new BehaviorSubject(member.access);
    subscribe(state$, left, ({ members }) => {
      const access = members.get(name)?.access;
      // Another cluster's credentials must not be sent to this one, nor this one's work to the other.
      if (!access || access === access$.value || !isSameCluster(access, access$.value)) return;
      access$.next(access);
      log.info("a member cluster has new credentials", { cluster: name });
    });
    const stop = childOf();
    onAbort(left, () => stop.abort(left.reason === "Changed" ? "Restart" : left.reason));
    log.info("a member cluster joined", { cluster: name });
    await clusters.withMember(name, access$, (cluster: Cluster) =>
      superviseEach(
        items$,
        (_, item, itemStop) => superviseItem(item, { ...environment, cluster }, itemStop),
        stop.signal,
      ),
    );
    log.info("a member cluster left", { cluster: name, reason: stop.signal.reason });
  }

  const secrets$ = memberSecretSelector
    ? followMemberSecrets(environment.host, {
        labelSelector: memberSecretSelector,
        home: environment.namespace,
        furtherNamespaces: [settings.memberSecretNamespace ?? []].flat(),
      })
    : of(NO_SECRETS);
  const fromCode$ = (settings.clusters ?? EMPTY).pipe(
    map((given) => {
      // The value is not shown, as it holds credentials.
      if (!(given instanceof Map)) throw new InputError("it must emit a Map from name to kubeconfig text");
      return new Map<string, string>(given);
    }),
    catchError((error) => {
      log.error("the clusters option failed, so its last value stands", { error });
      return EMPTY;
    }),
    startWith(new Map<string, string>()),
  );
  subscribe(
    combineLatest([secrets$, fromCode$]),
    signal,
    ([{ kubeconfigs: fromSecrets, problem }, fromCode]) => {
      if (problem && problem.message !== state$.value.problem?.message)
        log.warn(problem.message, { reason: problem.reason });
      state$.next({ members: readMembers({ fromSecrets, fromCode }, state$.value.members), problem });
    },
  );

  const message =
    memberSecretSelector || settings.clusters
      ? "no member cluster has joined"
      : "it runs in member clusters: set --member-secret-selector";
  const idle$ = state$.pipe(
    map(({ members, problem }) => {
      const blocked = Boolean(problem);
      const report: OwnReport = { state: "waiting", reason: "ClusterUnknown", message, ...problem, blocked };
      return new Map(members.size === 0 ? [["idle", report]] : []);
    }),
  );
  const identities$ = state$.pipe(
    map(({ members }) => new Map([...members].map(([name, member]) => [name, identityOf(member)]))),
  );
  await Promise.all([
    superviseEach(identities$, (name, _, left) => superviseMember(name, left), signal),
    superviseEach(idle$, (_, report, stop) => showForAll(undefined, report, stop), signal),
  ]);
}
