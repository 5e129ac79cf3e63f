import { expect, test } from "vitest";
import { ApiError } from "../../kube/errors.js";
import { troubleOf } from "./trouble.js";

const replicas = (count) => Object.fromEntries(Array.from({ length: count }, (_, n) => [`r${n}`, `R${n}`]));
const table = (changes = {}) => ({
  table: { version: 3, settled: true, replicas: replicas(2), controllers: [], ...changes },
});
const EDITED = "the Lease operator was edited at noon";

const CASES = {
  "a replica that has read nothing yet": [{}, undefined],
  "a follower at rest": [{ ...table(), otherLeader: "R0" }, undefined],
  "a leader without shards": [{ otherLeader: "R0" }, "the leader, R0, divides no work"],
  "missing rights": [
    { ...table(), error: new ApiError({ code: 403 }) },
    'cannot use the replicas\' Leases (403). Grant get, list, watch, create, update and delete on leases, or run "oncrd rbac"',
  ],
  "another failure": [
    { ...table(), error: new Error("timed out") },
    "cannot use the replicas' Leases: timed out",
  ],
  "an epoch before its first look at the others": [table({ settled: false, version: 0 }), undefined],
  "an epoch that waits": [
    table({ settled: false }),
    "replicas that worked under the last leader have yet to stop",
  ],
  "a holder that is not named, in two rows": [
    table({
      controllers: [{ holders: { r0: [0], gone: [1, 2] } }, { holders: { r0: [0, 1], gone: [2, 3] } }],
    }),
    "3 shards wait until a replica whose Lease has gone must have stopped",
  ],
  "as many replicas as shards": [table({ replicas: replicas(64) }), undefined],
  "more replicas than shards": [
    table({ replicas: replicas(65) }),
    "there are 65 replicas for 64 shards, so some hold none",
  ],
  "an edit": [{ ...table(), tampering: EDITED }, EDITED],
  "two troubles": [{ otherLeader: "R0", tampering: EDITED }, `the leader, R0, divides no work; ${EDITED}`],
};

test.for(Object.entries(CASES))("the status line for %s", ([, [symptoms, line]]) => {
  expect(troubleOf(symptoms)).toBe(line);
});
