/**
 * `confirmed`: something shows that the object works. `assumed`: nothing speaks against it, which is enough to be
 * ready, but not to delete what the object replaces.
 */
export type Verdict =
  | { readonly state: "confirmed" | "assumed"; readonly why?: undefined }
  | { readonly state: "notReady"; readonly why: string };

export const CONFIRMED: Verdict = { state: "confirmed" };
export const ASSUMED: Verdict = { state: "assumed" };

export function notReady(why: string): Verdict {
  return { state: "notReady", why };
}

export function confirmedUnless(why: string | undefined): Verdict {
  return why === undefined ? CONFIRMED : notReady(why);
}

/** Any trouble decides. Without trouble, any confirmation does. */
export function combined(verdicts: readonly Verdict[]): Verdict {
  const first = (wanted: Verdict["state"]): Verdict | undefined =>
    verdicts.find(({ state }) => state === wanted);
  return first("notReady") ?? first("confirmed") ?? ASSUMED;
}
