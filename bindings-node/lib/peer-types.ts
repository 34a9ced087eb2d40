/** Peers, retrospectives and sync. */

import type { Fragment, LongCallOptions, Path, Scope, Warning, When } from "./types";

export interface PeerInfo {
  peer: string;
  aliases: string[];
  agent: boolean;
  default: boolean;
  fragments: number;
  turns: number;
  lastAt: Date | null;
}

export interface MergedPeers {
  peer: string;
  fragments: number;
  turns: number;
}

/** A stored text that a statement may rest on. */
export interface Evidence {
  id: string;
  kind: "fragment" | "turn" | (string & {});
  text: string;
  at: Date;
  peer: string | null;
}

export interface Answer {
  /** The LLM's cited statements, or without one the evidence. */
  text: string;
  known: boolean;
  statements: { text: string; citations: string[] }[];
  evidence: Evidence[];
  passes: number;
  /** Statements whose citations did not check out. */
  dropped: number;
  warnings: Warning[];
}

/** New candidates. `ran` is false if reflection is off, or not due. */
export interface Reflection {
  peer: string;
  ran: boolean;
  conclusions: Fragment[];
  contradictions: Fragment[];
  dropped: number;
  warnings: Warning[];
}

export type Period = "daily" | "weekly" | "monthly" | "quarterly" | "yearly";

export interface RetroOptions extends Scope {
  /** Any time in the period, or its name, such as 2026-W23. */
  date?: When;
  /** Also writes it, and the levels below it, into this folder. */
  out?: Path;
  language?: "en" | "zh" | "ko";
}

export interface Retrospective {
  period: Period;
  name: string;
  markdown: string;
  projects: string[];
  /** The days that were new or had changed. */
  rebuilt: number;
  /** `kept` is a file that someone has edited. */
  files: { path: string; outcome: "written" | "unchanged" | "kept" }[];
  warnings: Warning[];
}

export interface SyncOptions extends LongCallOptions {
  turns?: boolean;
  allowPublic?: boolean;
  projects?: readonly string[];
}

/** What came in, and in `pushed` how many of the target's files changed. */
export interface Synced {
  created: number;
  updated: number;
  deleted: number;
  turns: number;
  retros: number;
  pushed: number;
  failed: number;
  warnings: Warning[];
}
