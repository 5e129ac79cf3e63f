/** What a reader refuses besides bad syntax. */
export interface Rules {
  /** Refuses what could be read only with a loss or a guess, such as an integer that would be rounded. */
  readonly strict: boolean;
  readonly maxDocuments: number;
  /** Bounds the parser's memory. */
  readonly maxDocumentTokens: number;
  readonly maxDepth: number;
  /** The library takes 200 bytes for each line of a value, and 32 for each character in double quotes. */
  readonly maxValueLines: number;
  readonly maxQuotedMiB: number;
  /** How many characters of a long document are composed at a time. */
  readonly partLength: number;
  /** What aliases may add to one file, counted as the text that they stand for. */
  readonly maxAliasMiB: number;
}

/** For files that an operator applies with nobody watching, while it runs other controllers. */
export const STRICT: Rules = {
  strict: true,
  maxDocuments: 10_000,
  maxDocumentTokens: 1_000_000,
  maxDepth: 200,
  maxValueLines: 500_000,
  // The API server takes no larger request.
  maxQuotedMiB: 3,
  partLength: 8192,
  maxAliasMiB: 4,
};

/** For a developer's own files. Only aliases keep a bound, as a few lines of them can fill any memory. */
export const LENIENT: Rules = {
  strict: false,
  maxDocuments: Number.POSITIVE_INFINITY,
  maxDocumentTokens: Number.POSITIVE_INFINITY,
  maxDepth: Number.POSITIVE_INFINITY,
  maxValueLines: Number.POSITIVE_INFINITY,
  maxQuotedMiB: Number.POSITIVE_INFINITY,
  partLength: Number.POSITIVE_INFINITY,
  maxAliasMiB: 256,
};
