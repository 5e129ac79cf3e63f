/** What a reader refuses besides bad syntax. */
export interface Rules {
  /** Refuses what could be read only with a loss or a guess, such as text that is not valid UTF-8. */
  readonly strict: boolean;
  readonly maxDocuments: number;
  /** Bounds the parser's memory, as it holds a whole document. `weightOf` says how tokens count. */
  readonly maxDocumentTokens: number;
  readonly maxDepth: number;
  /** What aliases may add to one file, counted as the text that they stand for. */
  readonly maxAliasMiB: number;
}

/** For files that an operator applies with nobody watching, while it runs other controllers. */
export const STRICT: Rules = {
  strict: true,
  maxDocuments: 10_000,
  // About 160 MiB, and the chart's default memory gives a heap of 256 MiB.
  maxDocumentTokens: 400_000,
  maxDepth: 200,
  maxAliasMiB: 4,
};

/** For a developer's own files. Only aliases keep a bound, as a few lines of them can fill any memory. */
export const LENIENT: Rules = {
  strict: false,
  maxDocuments: Number.POSITIVE_INFINITY,
  maxDocumentTokens: Number.POSITIVE_INFINITY,
  maxDepth: Number.POSITIVE_INFINITY,
  maxAliasMiB: 256,
};
