/** The types that belong to JavaScript rather than to core. The generated `types.ts` builds on them. */

import type { Progress, ReviewVerdict } from "./types";

export type Json = null | boolean | number | string | Json[] | { [name: string]: Json };
/** A Date, epoch milliseconds, or text such as "2026-06-01" or "7d". */
export type When = Date | number | string;
export type Vector = Float32Array | Float64Array | readonly number[];
export type Path = string | URL;

/** Returns one vector for each text. It runs on the event loop, and must not wait for a call to its own store. */
export type Embedder = (texts: string[]) => readonly Vector[] | PromiseLike<readonly Vector[]>;

/** An id, a unique start or end of one, or a key. */
export type Target = string | { id: string } | { key: string };

/** Says whether a finding is the earlier one in other words. `undefined` leaves the question open. */
export type Judge<F> = (finding: F, earlier: ReviewVerdict) => boolean | undefined | Promise<boolean | undefined>;

export interface CallOptions {
  /** Aborts the call, which then rejects with the signal's reason. */
  signal?: AbortSignal;
}

export interface LongCallOptions extends CallOptions {
  /** Called on the event loop, about ten times a second at most. */
  onProgress?: (progress: Progress) => void;
}

export interface InProject extends CallOptions {
  /** The project to work in. The default is the handle's project. */
  project?: string;
}

export interface InCheckout extends InProject {
  /** The top of the project's code. The default is the checkout the store was opened in. */
  root?: Path;
}

export interface Scope extends InProject {
  /** Looks in these projects instead. */
  projects?: readonly string[];
  /** Looks in every project. */
  allProjects?: boolean;
}

/** One timed step of a call. It holds counts, and never a memory's text. */
export interface Span {
  /** The step, such as `search` or `embed`. */
  name: string;
  /** The step that it is a part of. */
  parent: string | null;
  milliseconds: number;
  /** What it counted, such as `hits`. */
  counts: Record<string, number>;
}

export type OnSpan = (span: Span) => void;
