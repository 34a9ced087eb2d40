/** Requests and results. Leaving an option out takes core's default. */

import type { Freshness } from "./review-types";

export type Json = null | boolean | number | string | Json[] | { [name: string]: Json };
/** A Date, epoch milliseconds, or text such as "2026-06-01" or "7d". */
export type When = Date | number | string;
export type Vector = Float32Array | Float64Array | readonly number[];
export type Path = string | URL;
export type FragmentType = "insight" | "decision" | "code" | "todo" | "tool_probability" | "session_summary" | "review" | (string & {});
export type Status = "active" | "candidate" | "done" | "superseded" | "archived" | (string & {});
export type OnConflict = "error" | "update" | "keep";

export interface CallOptions {
  signal?: AbortSignal;
}

export interface LongCallOptions extends CallOptions {
  onProgress?: (progress: Progress) => void;
}

export interface OpenOptions {
  /** By default MEMCORE_DB, else the user's own store. */
  dbPath?: Path;
  /** By default MEMCORE_PROJECT, else derived from `directory` or the working directory. */
  project?: string;
  directory?: Path;
  /** The top of the project's code, by default the checkout that holds `directory`. */
  root?: Path;
  /** Derives no project, so that a call without one fails. */
  requireProject?: boolean;
  /** The model of a new store: multilingual, english, none, external:DIM, a hub name or a folder. */
  model?: string;
  create?: boolean;
  readOnly?: boolean;
  offline?: boolean;
  /** Seconds that a write waits for another writer. */
  timeout?: number;
  runtime?: "auto" | "ort" | "rten";
}

export interface Scope extends CallOptions {
  project?: string;
  projects?: readonly string[];
  allProjects?: boolean;
}

/** An id, a unique start or end of one, or a key. */
export type Target = string | { id: string } | { key: string };

export interface Filters extends Scope {
  includeGlobal?: boolean;
  types?: FragmentType | readonly FragmentType[];
  tags?: string | readonly string[];
  session?: string;
  peer?: string;
  /** Leaves out what is private to any other peer. */
  forPeer?: string;
  topic?: string;
  keyPrefix?: string;
  pinned?: boolean;
  metadata?: Record<string, unknown>;
  since?: When;
  until?: When;
  status?: Status | "all" | readonly Status[];
}

interface Values {
  type?: FragmentType;
  weight?: number;
  pinned?: boolean;
  status?: "active" | "candidate" | "done";
  tags?: readonly string[];
  metadata?: Record<string, unknown>;
  files?: readonly (string | { path: string; startLine?: number | null; endLine?: number | null })[];
  topic?: string | null;
  session?: string | null;
  peer?: string | null;
  createdAt?: When;
  expiresAt?: When | null;
  vector?: Vector;
  embed?: boolean;
}

export interface NewFragment extends Values {
  content: string;
  project?: string;
  key?: string;
  source?: string | Source;
  lastUsedAt?: When;
  supersedes?: string;
  onConflict?: OnConflict;
}

/** `null` clears topic, session, peer or expiresAt, and `project` moves the fragment. */
export interface Edit extends Values, Scope {
  content?: string;
  expectedRevision?: number;
}

export interface BulkOptions extends LongCallOptions {
  type?: FragmentType;
  project?: string;
  onConflict?: OnConflict;
  embed?: boolean;
}

export type Format = "json" | "jsonl" | "csv" | "markdown";

export interface ImportOptions extends BulkOptions {
  format?: Format;
  /** For a project's name in the source, the project to use: a name, a folder or a git URL. */
  mapProjects?: Record<string, string>;
  dryRun?: boolean;
  /** For each field, the column that holds it. */
  map?: Record<string, string>;
  ignore?: readonly string[];
  encoding?: string;
  dateOrder?: "dmy" | "mdy" | "ymd";
}

export interface SearchOptions extends Filters {
  limit?: number;
  mode?: "hybrid" | "keyword" | "vector";
  vector?: Vector;
  minSimilarity?: number;
  rerank?: boolean;
  touch?: boolean;
}

export interface ContextOptions extends Filters {
  /** In tokens. */
  budget?: number;
  /** Leads with the card of `forPeer`, `peer` or the default user. */
  card?: boolean;
  vector?: Vector;
  touch?: boolean;
}

export interface ListOptions extends Filters {
  limit?: number;
  order?: "newest" | "oldest" | "survival";
}

export interface Warning {
  code: string;
  message: string;
}

export interface Source {
  surface: string;
  turn: string | null;
}

export interface FileRef {
  path: string;
  startLine: number | null;
  endLine: number | null;
  /** Of the text, if that could be read when the fragment was written. */
  fingerprint: string | null;
  freshness: Freshness | null;
  movedTo: string | null;
}

export interface Fragment {
  id: string;
  type: FragmentType;
  content: string;
  project: string;
  weight: number;
  pinned: boolean;
  status: Status;
  key: string | null;
  topic: string | null;
  tags: string[];
  metadata: Record<string, Json>;
  session: string | null;
  peer: string | null;
  source: Source;
  files: FileRef[];
  revision: number;
  createdAt: Date;
  storedAt: Date;
  updatedAt: Date;
  lastUsedAt: Date | null;
  useCount: number;
  expiresAt: Date | null;
  idleSince: Date;
  archivedAt: Date | null;
  supersededBy: string | null;
  /** The worst of its files', where search, context or review could read its code. */
  freshness: Freshness | null;
}

export interface Edited extends Fragment {
  warnings: Warning[];
}

export interface Added {
  /** `null` when the outcome is `skipped`. */
  id: string | null;
  outcome: "created" | "updated" | "duplicate" | "skipped" | (string & {});
  warnings: Warning[];
}

export interface ItemNote extends Warning {
  /** Counted from 0. */
  position: number;
  file: string | null;
  line: number | null;
  key: string | null;
}

export interface Report {
  created: number;
  updated: number;
  duplicate: number;
  skipped: number;
  failed: number;
  turns: number;
  projects: string[];
  dryRun: boolean;
  /** In a dry run, the first fragments that would be stored. */
  preview: Fragment[];
  errors: ItemNote[];
  warnings: ItemNote[];
}

export interface Deleted {
  deleted: number;
  ids: string[];
  /** Whether the text is gone from every file; if not, `remainingIn` says what holds it. */
  purged: boolean;
  remainingIn: string[];
}

export interface Explain {
  keyword: number | null;
  coverage: number | null;
  terms: string[];
  similarity: number | null;
  relevance: number;
  boost: number;
  survival: number;
  rerank: number | null;
}

export interface Hit {
  fragment: Fragment;
  score: number;
  explain: Explain;
}

export interface SearchResult {
  hits: Hit[];
  warnings: Warning[];
}

export interface Context {
  text: string;
  fragments: Fragment[];
  omitted: number;
  warnings: Warning[];
}

export interface Swept {
  id: string;
  reason: "expired" | "faded" | "capacity" | "grace_ended" | (string & {});
  detail: string;
  survival: number;
  fragment: Fragment;
}

export interface SweepReport {
  dryRun: boolean;
  archived: Swept[];
  deleted: Swept[];
  turnsDeleted: number;
  remainingIn: string[];
  warnings: Warning[];
}

/** How much was masked. `purged` says that a search of the files' bytes then found none of it. */
export interface Scrubbed {
  dryRun: boolean;
  fragments: number;
  revisions: number;
  turns: number;
  deleted: number;
  scannedBytes: number;
  purged: boolean;
  remainingIn: string[];
  warnings: Warning[];
}

export interface TidyReport {
  pairs: { newer: Fragment; older: Fragment; similarity: number; reversal: boolean }[];
  truncated: boolean;
}

export interface Stats {
  path: string;
  project: string | null;
  fragments: number;
  byType: Record<string, number>;
  byStatus: Record<string, number>;
  pinned: number;
  waiting: number;
  model: string;
  bytes: number;
  format: number;
  purgePending: boolean;
}

export interface ExportReport {
  fragments: number;
  revisions: number;
  turns: number;
  projects: string[];
  otherProjects: number;
}

export interface ModelInfo {
  name: string;
  width: number | null;
  ready: boolean;
  runtime: string | null;
  waiting: number;
  changingTo: string | null;
}

export interface Reindexed {
  model: string;
  embedded: number;
  waiting: number;
}

export interface Setting {
  name: string;
  value: Json;
  origin: "default" | "store" | "project" | "machine" | (string & {});
  help: string;
}

export interface ProjectInfo {
  name: string;
  fragments: number;
  lastWrite: Date | null;
  aliases: string[];
  excluded: boolean;
}

export interface Progress {
  stage: "download" | "file" | "write" | "embed" | "read" | (string & {});
  done: number;
  total: number | null;
}

/** A message in the shape that chat APIs use. Those of `system` and `tool` are passed over. */
export interface Message {
  role: "user" | "assistant" | "system" | "tool" | (string & {});
  /** Text, or blocks of which those of text count. */
  content?: string | readonly object[] | null;
  /** With an id or a time, the same words can be stored twice in a session. */
  id?: string;
  at?: When;
  peer?: string;
}

/** One thing said in a conversation, after masking. `role` is `user` or `assistant`. */
export interface Turn {
  id: string;
  project: string;
  session: string;
  peer: string | null;
  role: string;
  at: Date;
  text: string;
}

/** What taking in messages or transcripts did. `fragments` are the first 1,000 new ones. */
export interface Ingested {
  turns: number;
  duplicate: number;
  skipped: number;
  created: number;
  fragments: Fragment[];
  pending: number;
  files: number;
  failed: number;
  warnings: Warning[];
}

/** A conversation in short. `text` is ready for a prompt. */
export interface Compacted {
  text: string;
  fragments: Fragment[];
  turns: Turn[];
  omitted: number;
  warnings: Warning[];
}

export interface SessionInfo {
  session: string;
  project: string;
  opening: string | null;
  turns: number;
  pending: number;
  startedAt: Date;
  lastAt: Date;
}

/** A memory that a conversation was given, and when. */
export interface Given {
  at: Date;
  fragment: Fragment;
}

export interface Conversation {
  session: string;
  project: string;
  turns: Turn[];
  injected: Given[];
  fragments: Fragment[];
}

export interface TurnHit {
  turn: Turn;
  excerpt: string;
}

export interface DeletedSession {
  session: string;
  turns: number;
  fragments: number;
  purged: boolean;
  remainingIn: string[];
}

/** `status` is `ok`, `warning` or `error`, and `remedy` says what to run. */
export interface Finding {
  check: string;
  status: string;
  message: string;
  remedy: string | null;
}

export type * from "./peer-types";
export type * from "./review-types";
