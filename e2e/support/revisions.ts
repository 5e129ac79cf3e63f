/**
 * The models count revisions from 1, and send them with this added. No number holds such a resourceVersion
 * exactly, and the tenth is the first with 19 digits, so text does not compare either.
 */
const OFFSET = 10n ** 18n - 10n;

export const resourceVersionOf = (revision: number): string => String(OFFSET + BigInt(revision));

export const revisionIn = (resourceVersion): number => Number(BigInt(resourceVersion) - OFFSET);
