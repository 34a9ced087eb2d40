/** Verdicts, diffs and anchors. */

import type { CallOptions, Fragment, Path, Warning, When } from "./types";

export type Verdict = "accepted" | "dismissed" | "fixed";
export type Freshness = "fresh" | "moved" | "changed" | "gone";

export interface InCheckout extends CallOptions {
  project?: string;
  /** The top of the project's code, by default the checkout that the store was opened in. */
  root?: Path;
}

/** Something that a bot is about to say. */
export interface ReviewFinding {
  finding: string;
  path?: string;
  rule?: string;
  code?: string;
}

/** `path` may be a glob, and `rule` without `code` covers the whole rule. */
export interface Review extends ReviewFinding {
  verdict: Verdict;
  reason?: string;
  key?: string;
  peer?: string;
  ref?: string;
  at?: When;
  expiresAt?: When;
}

/** Whether a finding is the earlier one in other words. No answer leaves the question open. */
export type Judge<F> = (finding: F, earlier: ReviewVerdict) => boolean | undefined | Promise<boolean | undefined>;

/** A recorded verdict: `accepted`, `dismissed` or `fixed`. */
export interface ReviewVerdict {
  fragment: Fragment;
  verdict: Verdict;
  reason: string | null;
  finding: string;
}

/** `verdict` stands on the same finding. `related` are on similar ones, which may be other problems. */
export interface CheckedFinding {
  suppress: boolean;
  regression: boolean;
  verdict: ReviewVerdict | null;
  related: ReviewVerdict[];
  warnings: Warning[];
}

/** A memory that bears on a file, `by` its `path` or by `meaning`. */
export interface Bearing {
  fragment: Fragment;
  by: string;
}

/** `change` is `modified`, `added`, `deleted` or `renamed`. */
export interface ChangedFile {
  path: string;
  oldPath: string | null;
  change: string;
  binary: boolean;
  memories: Bearing[];
}

/** `sampled` says that some hunks were not compared by meaning. */
export interface DiffMemories {
  files: ChangedFile[];
  markdown: string;
  sampled: boolean;
  omitted: number;
  warnings: Warning[];
}

/** `sarif` is the log, as JSON text. */
export interface FilteredSarif {
  sarif: string;
  results: number;
  suppressed: number;
  regressions: number;
  warnings: Warning[];
}

/** @internal */
export interface JudgeQuestion {
  id: string;
  position: number;
  earlier: ReviewVerdict;
}
