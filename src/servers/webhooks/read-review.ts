import type { IncomingMessage, OutgoingHttpHeaders } from "node:http";
import { getHeapStatistics } from "node:v8";
import { admits, type Webhook } from "../../definitions/webhook.js";
import { fromJson } from "../../input/json.js";
import { BodyCost, PER_BYTE } from "./body-cost.js";
import { MemoryBudget } from "./memory-budget.js";

const MIB = 2 ** 20;
/**
 * It carries an object twice. etcd stores 1.5 MiB, and of a built-in kind that is protobuf, in which a character
 * such as "<" takes one byte. In the API server's JSON it takes six. `mutate` copies the object and compares the two.
 */
const ADMISSION = { limitMiB: 20, weight: 2 };
/** It carries a whole list, or a page of one. */
const CONVERSION = { limitMiB: 64, weight: 1 };
/** Whatever the heap, so that no parse blocks the event loop for long. */
const MOST_MEMORY_MIB = 512;

export function budgetForReviews(): MemoryBudget {
  return new MemoryBudget(Math.min(getHeapStatistics().heap_size_limit / 2, MOST_MEMORY_MIB * MIB));
}

export interface Refusal {
  readonly code: number;
  readonly message: string;
  readonly headers?: OutgoingHttpHeaders;
}

/** `cost` is the memory that the review needs, which the budget had room for. */
type Reading = { readonly review: unknown; readonly cost: number } | { readonly refusal: Refusal };

const NOT_JSON: Refusal = { code: 400, message: "the body is not JSON" };
/** The API server repeats a call that is answered so. */
const BUSY: Refusal = {
  code: 429,
  message: "other reviews need the memory. If this goes on, give the operator more memory or replicas",
  headers: { "retry-after": "1" },
};

/**
 * Reads and parses a body, which holds its part of the budget meanwhile. The rest of a refused body is discarded
 * as it comes: closing the connection instead could keep the sender from reading why.
 */
export function readReview(
  request: IncomingMessage,
  webhook: Webhook,
  budget: MemoryBudget,
): Promise<Reading> {
  const { limitMiB, weight } = admits(webhook) ? ADMISSION : CONVERSION;
  const declared = Number(request.headers["content-length"] ?? 0);
  const early = refusalOf(declared, declared * PER_BYTE, limitMiB, budget);
  if (early) return Promise.resolve({ refusal: early });

  return new Promise((resolve, reject) => {
    const consumer = { evict: () => refuse(BUSY) };
    const estimate = new BodyCost(weight);
    const chunks: Buffer[] = [];
    let size = 0;
    let cost = 0;

    function onData(chunk: Buffer): void {
      chunks.push(chunk);
      size += chunk.length;
      cost = estimate.add(chunk);
      const refusal = refusalOf(size, cost, limitMiB, budget);
      if (refusal) refuse(refusal);
      else budget.reserve(consumer, cost);
    }

    function onEnd(): void {
      try {
        resolve({ review: fromJson(Buffer.concat(chunks).toString()), cost });
        stop();
      } catch {
        refuse(NOT_JSON);
      }
    }

    function refuse(refusal: Refusal): void {
      stop();
      resolve({ refusal });
    }

    function stop(): void {
      request.off("data", onData).off("end", onEnd);
      chunks.length = 0;
      budget.release(consumer);
    }

    request.on("data", onData).on("end", onEnd);
    request.on("error", (error) => {
      stop();
      reject(error);
    });
  });
}

function refusalOf(
  size: number,
  cost: number,
  limitMiB: number,
  { limit }: MemoryBudget,
): Refusal | undefined {
  if (size > limitMiB * MIB) return { code: 413, message: `the review has more than ${limitMiB} MiB` };
  if (cost <= limit) return undefined;
  const more = limit < MOST_MEMORY_MIB * MIB ? ", or give the operator more memory" : "";
  const needs = `the review needs more than the ${Math.floor(limit / MIB)} MiB of memory that reviews may take`;
  return { code: 413, message: `${needs}. If it is of a list, list in smaller pages${more}` };
}
