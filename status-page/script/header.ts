import { complaintsAbout, linesOf } from "../../src/cli/wording/replicas.js";
import {
  describeOutage,
  describeRejections,
  MESSAGES_WITHHELD,
  SHUTTING_DOWN,
} from "../../src/cli/wording/rows.js";
import { describeShards } from "../../src/cli/wording/shards.js";
import { counted, joined } from "../../src/cli/wording/text.js";
import type { Status } from "../../src/supervisor/status.js";
import { fill, find, setText, showEach } from "./dom.js";
import { ALL, countsOf, type Filter, type Row } from "./triage.js";

const timeOf = (time: string | number): string => new Date(time).toLocaleTimeString();

/** The chosen count is in the address, so that a link to it can be passed on. */
export function readFilter(): Filter {
  const [, tag = ALL] = /^#([-a-z]{1,20})$/.exec(location.hash) ?? [];
  return { tag, text: find<HTMLInputElement>(document, "#filter").value };
}

export function showHeader(status: Status, rows: readonly Row[], filter: Filter): void {
  const { leader, shuttingDown, replicas = [], shards, outages = [] } = status;
  const { unhandledRejections: rejections, messagesWithheld } = status;
  const counts = countsOf(rows, filter.tag);
  showEach(
    find(document, "#summary"),
    "count",
    counts,
    ({ tag }) => tag,
    (link, { tag, text, tone }) => {
      setText(link, text);
      link.setAttribute("href", `#${tag}`);
      link.ariaCurrent = String(tag === filter.tag);
      link.dataset.tone = tone;
    },
  );
  // The host's comes first, as it concerns every row.
  const [outage, ...others] = outages.toSorted((a, b) => Number("cluster" in a) - Number("cluster" in b));
  const alsoDown = others.length > 0 && `${counted(outages.length, "API server")} are not answering.`;
  const gist = counts.filter(({ tag }) => tag !== ALL).map(({ text }) => text);
  const own = linesOf(replicas).find(({ self }) => self)?.name;
  const [complaint, ...more] = complaintsAbout(replicas);
  const alsoTroubled = more.length > 0 && `See the table for ${counted(more.length, "more replica")}.`;
  const news = joined(
    ", ",
    shuttingDown && "shutting down",
    outage && "API server down",
    rejections && "unhandled rejection",
    complaint && "trouble elsewhere",
    ...gist,
  );
  fill(document, {
    "#replica": own,
    "#shutdown": shuttingDown && SHUTTING_DOWN,
    "#elsewhere": complaint && joined(" ", `Elsewhere, ${complaint}.`, alsoTroubled),
    "#role": leader ? "leader" : shards?.held ? "follower" : "not the leader",
    "#shards": shards && describeShards(shards),
    "#shard-trouble": shards?.message && `Shards: ${shards.message}`,
    "#outage": outage && joined(" ", alsoDown, describeOutage(outage, `since ${timeOf(outage.since)}`)),
    "#rejections": rejections && describeRejections(rejections, `at ${timeOf(rejections.latestAt)}`),
    "#withheld": messagesWithheld && MESSAGES_WITHHELD,
    title: `${own ?? "oncrd"}: ${news || "no controllers"}`,
  });
}

export function showReachable(): void {
  document.body.removeAttribute("data-stale");
  fill(document, { "#problem": "" });
}

export function showUnreachable(error: unknown, lastRead: number | undefined): void {
  const cause = error instanceof Error ? error.message : error;
  const shown = lastRead !== undefined && `This is its last known status, from ${timeOf(lastRead)}.`;
  document.body.setAttribute("data-stale", "");
  fill(document, {
    "#problem": joined(" ", `Cannot reach oncrd (${cause}).`, shown, "Trying again."),
    title: "oncrd: unreachable",
  });
}

/** The table's headings stick below the header, whose height changes with the width and the notices. */
export function followHeaderHeight(): void {
  const header = find(document, "header");
  new ResizeObserver(() =>
    document.documentElement.style.setProperty(
      "--header-height",
      `${header.getBoundingClientRect().height}px`,
    ),
  ).observe(header);
}
