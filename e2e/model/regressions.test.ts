import { test } from "vitest";
import { play } from "./play.js";
import { CONFIGMAPS, DEFINITIONS, GADGETS, WIDGETS } from "./state.js";

// Interleavings that once broke a guarantee. `play` throws if one does again.
const CASES = {
  "a CRD that is Established while nobody follows it is not remembered as it was": {
    items: ["plain"],
    crds: [],
    steps: [
      ["breakLane", "one CRD", "slow"],
      ["createCrd", WIDGETS, ["v1"], false],
      ["remove", "plain"],
      ["establish", WIDGETS],
      ["healLane", "one CRD"],
      ["add", "plain"],
    ],
  },
  "the objects of a re-created CRD are not reported as deleted when the catalog catches up": {
    items: ["plain"],
    crds: [WIDGETS],
    steps: [
      ["breakLane", DEFINITIONS, "lagging"],
      ["recreateCrd", WIDGETS, false],
      ["putObject", WIDGETS, "b", true],
      ["wait", 5000],
    ],
  },
  "nor are they when the new CRD has been edited since they were made": {
    items: ["plain"],
    crds: [WIDGETS],
    steps: [
      ["breakLane", DEFINITIONS, "failing"],
      ["recreateCrd", WIDGETS, true],
      ["putObject", WIDGETS, "b", true],
      ["wait", 5000],
      ["labelCrd", WIDGETS, false],
    ],
  },
  "an instance whose CRD is deleted during a reconcile shows that as its reason": {
    items: ["every"],
    crds: [WIDGETS],
    steps: [
      ["breakHook", "every", "reconcile", "hang"],
      ["putObject", WIDGETS, "a", true],
      ["deleteCrd", WIDGETS],
    ],
  },
  "a run on another version may see an object go that the last run saw go": {
    items: ["busy", "plain", "sharer"],
    crds: [WIDGETS],
    before: [["breakLane", WIDGETS, "lagging"]],
    steps: [
      ["setVersions", WIDGETS, ["v1", "v2"]],
      ["deleteObject", WIDGETS, "a"],
      ["cut", WIDGETS, true],
      ["wait", 300],
    ],
  },
  "a namesake is not held for a write to its predecessor that a restore has undone": {
    items: ["plain", "always", "busy"],
    crds: [WIDGETS],
    steps: [
      ["snapshot"],
      ["breakLane", WIDGETS, "slow"],
      ["wait", 61_000],
      ["race", ["snapshot"], 0, ["restore", "closed"]],
      ["race", ["deleteObject", WIDGETS, "a"], 0, ["healLane", WIDGETS]],
      ["wait", 61_000],
      ["putObject", WIDGETS, "a", true],
    ],
  },
  "a finalizer that a restore takes off before its event is put on again": {
    items: [],
    crds: [WIDGETS],
    steps: [["breakLane", WIDGETS, "lagging"], ["snapshot"], ["add", "labelled"], ["restore", "reset"]],
  },
  "a status that a restore undoes before its event is written again": {
    items: [],
    crds: [WIDGETS],
    steps: [["breakLane", WIDGETS, "lagging"], ["snapshot"], ["add", "plain"], ["restore", "refused"]],
  },
  "a stray that a restore brings back is finalized": {
    items: ["cleaner"],
    crds: [WIDGETS, GADGETS],
    steps: [
      ["breakLane", WIDGETS, "lagging"],
      ["putObject", WIDGETS, "a", false],
      ["snapshot"],
      ["healLane", WIDGETS],
      ["restore", "refused"],
    ],
  },
  "a list that outlives its informer does not warn of a restore": {
    items: [],
    crds: [WIDGETS],
    before: [["breakLane", WIDGETS, "late"]],
    steps: [["snapshot"], ["add", "plain"], ["deliver", WIDGETS, 1], ["restore", "closed"]],
    abrupt: true,
  },
  "a CRD whose deletion a restore undoes before its event is fetched again": {
    items: [],
    crds: [WIDGETS],
    before: [["breakLane", DEFINITIONS, "lagging"]],
    steps: [["snapshot"], ["deleteCrd", WIDGETS], ["add", "plain"], ["restore", "reset"]],
  },
  "a write that was lost between two runs holds nothing back in the second": {
    items: ["cleaner", "sharer", "busy"],
    crds: [WIDGETS, GADGETS],
    steps: [
      ["snapshot"],
      ["race", ["putObject", WIDGETS, "a", true], 0, ["putObject", WIDGETS, "a", false]],
      ["outliveLease"],
      ["restore", "closed"],
      ["wait", 61_000],
    ],
  },
  "an event that waits for its contents leaves no timer after a stop": {
    items: ["owner"],
    crds: [WIDGETS],
    steps: [["setOwner", CONFIGMAPS, "a", "b"]],
    abrupt: true,
  },
  "a list from the cache lacks what a write by metadata has taken out of it": {
    items: ["reader"],
    crds: [WIDGETS, GADGETS],
    steps: [
      ["breakLane", GADGETS, "lagging"],
      ["setPlan", "a", [["patchMetadata", GADGETS, "a", false]]],
      ["setPlan", "b", [["cache.list", GADGETS, "labels"]]],
    ],
  },
  "a delete hides the earlier namesake that the cache still has": {
    items: ["reader"],
    crds: [WIDGETS, GADGETS],
    steps: [
      ["breakLane", GADGETS, "lagging"],
      ["deleteObject", GADGETS, "a"],
      ["putObject", GADGETS, "a", true],
      [
        "setPlan",
        "a",
        [
          ["delete", GADGETS, "a"],
          ["get", GADGETS, "a"],
          ["list", GADGETS, "all"],
        ],
      ],
      [
        "setPlan",
        "b",
        [
          ["cache.get", GADGETS, "a"],
          ["cache.list", GADGETS, "all"],
        ],
      ],
    ],
  },
  "an object that only the server's list had, and that a new list lacks, brings a call": {
    items: ["reader"],
    crds: [WIDGETS],
    steps: [
      ["breakLane", CONFIGMAPS, "lagging"],
      ["putObject", CONFIGMAPS, "b", true],
      ["setPlan", "a", [["list", CONFIGMAPS, "all"]]],
      ["vanish", CONFIGMAPS, "b"],
    ],
  },
  "a delete of an object that the cache has yet to show hides it, however late the watch is": {
    items: ["reader"],
    crds: [WIDGETS, GADGETS],
    steps: [
      ["breakLane", GADGETS, "lagging"],
      ["putObject", GADGETS, "b", true],
      [
        "setPlan",
        "a",
        [
          ["delete", GADGETS, "b"],
          ["get", GADGETS, "b"],
        ],
      ],
      ["wait", 61_000],
      ["deliver", GADGETS, 0],
    ],
  },
  "a call that goes on during a stop is not given what was fetched before a write": {
    items: ["owner"],
    crds: [WIDGETS, GADGETS],
    steps: [
      [
        "setPlan",
        "a",
        [["pause"], ["get", GADGETS, "a"], ["patch", GADGETS, "a", true], ["pause"], ["get", GADGETS, "a"]],
      ],
      ["restart"],
    ],
  },
  "an object that only an own write had put into a list, and that a new list has outside it, brings a call": {
    items: ["reader"],
    crds: [WIDGETS, GADGETS],
    steps: [
      ["putObject", GADGETS, "a", false],
      ["breakLane", GADGETS, "lagging"],
      [
        "setPlan",
        "a",
        [
          ["patch", GADGETS, "a", true],
          ["list", GADGETS, "labels"],
        ],
      ],
      ["putObject", GADGETS, "a", false],
      ["cut", GADGETS, true],
    ],
  },
  "a fetched version that a restore undoes before its event brings a call": {
    items: [],
    crds: [WIDGETS],
    steps: [
      ["setPlan", "a", [["pause"], ["get", CONFIGMAPS, "a"]]],
      ["add", "owner"],
      ["breakLane", CONFIGMAPS, "lagging"],
      ["snapshot"],
      ["putObject", CONFIGMAPS, "a", true],
      ["wait", 300],
      ["restore", "refused"],
    ],
  },
  "an object that one key creates and another deletes, both unseen, brings the first a call": {
    items: ["owner"],
    crds: [WIDGETS, GADGETS],
    steps: [
      ["breakLane", GADGETS, "lagging"],
      ["setPlan", "a", [["ensure", GADGETS, "b"]]],
      ["setPlan", "b", [["delete", GADGETS, "b"]]],
      ["cut", GADGETS, true],
    ],
  },
  "a delete hides an object that only a fetched list has": {
    items: ["owner"],
    crds: [WIDGETS],
    steps: [
      ["breakLane", CONFIGMAPS, "lagging"],
      ["putObject", CONFIGMAPS, "b", true],
      [
        "setPlan",
        "a",
        [
          ["list", CONFIGMAPS, "all"],
          ["delete", CONFIGMAPS, "b"],
          ["list", CONFIGMAPS, "all"],
        ],
      ],
    ],
  },
  "a delete that a finalizer holds up shows its object, which an earlier write had taken out of the selector":
    {
      items: ["picky", "labelled"],
      crds: [WIDGETS, GADGETS],
      steps: [
        ["breakLane", GADGETS, "lagging"],
        ["setPlan", "a", [["patch", GADGETS, "a", false]]],
        ["putObject", GADGETS, "a", true],
        [
          "setPlan",
          "a",
          [
            ["delete", GADGETS, "a"],
            ["get", GADGETS, "a"],
          ],
        ],
      ],
    },
  "a write during a call does not hide from its cache that an earlier one is unshown": {
    items: ["reader"],
    crds: [WIDGETS, GADGETS],
    steps: [
      ["breakLane", GADGETS, "lagging"],
      ["setPlan", "b", [["patchMetadata", GADGETS, "a", true]]],
      ["setPlan", "b", [["pause"], ["cache.get", GADGETS, "a"]]],
      ["setPlan", "a", [["patchMetadata", GADGETS, "a", true]]],
      ["wait", 300],
    ],
  },
};

for (const [name, scenario] of Object.entries(CASES)) test(name, () => play(scenario));
