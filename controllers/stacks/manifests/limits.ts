const MIB = 1024 * 1024;

export const MAX_FILE_BYTES = 8 * MIB;
/** What aliases may add to one file, counted as the text that they stand for. */
export const MAX_ALIAS_BYTES = 4 * MIB;
/** Bounds the parser's memory. */
export const MAX_DOCUMENT_TOKENS = 1_000_000;
export const MAX_DOCUMENTS = 10_000;
export const MAX_DEPTH = 200;

export const inMiB = (bytes: number): string => `${bytes / MIB} MiB`;
