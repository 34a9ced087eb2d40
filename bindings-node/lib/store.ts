/** The store. Each method hands its arguments to core, which holds every default and rule. */

import { Call } from "./call";
import { MemcoreError } from "./errors";
import { native, type Loader, type Store } from "./native";
import type * as t from "./types";
import { decode, encode, optionsOf } from "./wire";

type Item = string | t.NewFragment;
type InProject = t.CallOptions & { project?: string };

function named(target: t.Target): object {
  return typeof target === "object" ? target : { id: target };
}

async function open(options?: t.OpenOptions): Promise<Store> {
  const { dbPath, ...rest } = optionsOf(options);
  return new Call({}).run((task) => native.open(task, encode({ path: dbPath, ...rest })[0]));
}

/** Returns whether the loader has enough to drain. */
function stage(loader: Loader, item: Item): boolean {
  try {
    return loader.stage(...encode(item));
  } catch (error) {
    const key = typeof item === "object" && typeof item.key === "string" ? item.key : undefined;
    return loader.refuse(key, (error as Error).message);
  }
}

/**
 * A handle on a store and one project in it. Every call runs off the event loop, and a write is on disk when its
 * promise resolves. An idle store does not keep the process alive.
 */
export class MemoryStore {
  readonly #opening: Promise<Store>;
  #opened?: Store;

  /** Starts to open the store. If that fails, every call rejects; `MemoryStore.open` rejects at once instead. */
  constructor(options?: t.OpenOptions);
  /** @internal */
  constructor(options: undefined, opening: Promise<Store>);
  constructor(options?: t.OpenOptions, opening?: Promise<Store>) {
    this.#opening = opening ?? open(options);
    // The failure belongs to the first call, and is no unhandled rejection.
    this.#opening.then((store) => (this.#opened = store)).catch(() => {});
  }

  static async open(options?: t.OpenOptions): Promise<MemoryStore> {
    const store = new MemoryStore(options);
    await store.#opening;
    return store;
  }

  /** The store's file, once it is open. */
  get path(): string | undefined {
    return this.#opened?.path;
  }

  /** The handle's project, once it is open. */
  get project(): string | undefined {
    return this.#opened?.project ?? undefined;
  }

  /** A cheap handle on another project, sharing this one's connections and model. */
  scoped(project: string): MemoryStore {
    const opening = this.#opening.then((store) => new Call({}).run((task) => store.scoped(task, project ?? "")));
    return new MemoryStore(undefined, opening);
  }

  async #call<T>(operation: string, fields: object, given?: t.LongCallOptions): Promise<T> {
    const { signal, onProgress, ...options }: t.LongCallOptions = { ...fields, ...optionsOf(given) };
    // Encoded first, so that the caller may change its objects as soon as this returns.
    const [request, vector] = encode(options);
    const copy = vector?.slice();
    const store = await this.#opening;
    return decode<T>(await new Call({ signal, onProgress }).run((task) => store.call(task, operation, request, copy)));
  }

  /** Stores a fragment, unless it is already there. Adding the same thing twice is safe. */
  add(fragment: Item, options?: Omit<t.NewFragment, "content"> & t.InCheckout): Promise<t.Added> {
    return this.#call("add", typeof fragment === "object" ? fragment : { content: fragment }, options);
  }

  /** Streams items. A bad one is reported and stops nothing; if the iterable throws, those before are stored. */
  async addMany(items: Iterable<Item> | AsyncIterable<Item>, options?: t.BulkOptions): Promise<t.Report> {
    const { signal, onProgress, ...defaults } = optionsOf(options);
    if (typeof items !== "object" || items === null || !(Symbol.iterator in items || Symbol.asyncIterator in items)) {
      throw new MemcoreError("invalid_input", "addMany takes an array or an iterable of items; use add for a single one");
    }
    const [store, call] = [await this.#opening, new Call({ signal, onProgress })];
    const loader = await call.run((task) => store.loader(task, encode(defaults)[0]));
    const drain = (isLast: boolean): Promise<string> => call.run((task) => loader.drain(task, isLast));
    let isDraining = false;
    try {
      for await (const item of items) {
        signal?.throwIfAborted();
        isDraining = stage(loader, item);
        if (isDraining) await drain(false);
        isDraining = false;
      }
    } catch (error) {
      if (!isDraining) await drain(true);
      throw error;
    }
    return decode<t.Report>(await drain(true));
  }

  /** One fragment, or a `not_found` error. It counts as use unless `touch` is false. */
  get(target: t.Target, options?: t.Scope & { touch?: boolean }): Promise<t.Fragment> {
    return this.#call("get", named(target), options);
  }

  /** The fragments that match, newest first. Await it for an array, or use `for await` to read it a page at a time. */
  list(options?: t.ListOptions): Listing {
    // Copied now, as in every call, though a refusal comes only when it is read.
    const [opening, given] = [this.#opening, options instanceof Object && !Array.isArray(options) ? { ...options } : options];
    return new Listing(async function* () {
      const { signal, ...request } = optionsOf(given);
      const [store, call] = [await opening, new Call({ signal })];
      const cursor = await call.run((task) => store.list(task, encode(request)[0]));
      for (;;) {
        const page = decode<t.Fragment[]>(await call.run((task) => cursor.page(task)));
        if (page.length === 0) return;
        yield* page;
      }
    });
  }

  /** The fragment as it is, its earlier revisions, and what it superseded. */
  history(target: t.Target, options?: t.Scope): Promise<t.Fragment[]> {
    return this.#call("history", named(target), options);
  }

  /** Makes a new revision. */
  update(target: t.Target, edit: t.Edit & t.InCheckout): Promise<t.Edited> {
    return this.#call("update", named(target), edit);
  }

  /** Keeps a fragment from fading, and puts it first in context. */
  pin(target: t.Target, options?: t.Scope): Promise<t.Fragment> {
    return this.#call("pin", named(target), options);
  }

  unpin(target: t.Target, options?: t.Scope): Promise<t.Fragment> {
    return this.#call("unpin", named(target), options);
  }

  /** Makes a candidate active, and anchors a fragment to its code as that is now. */
  confirm(target: t.Target, options?: t.Scope & t.InCheckout): Promise<t.Fragment> {
    return this.#call("confirm", named(target), options);
  }

  /** Brings back an archived, done or superseded fragment. */
  restore(target: t.Target, options?: t.Scope): Promise<t.Fragment> {
    return this.#call("restore", named(target), options);
  }

  /** Closes a todo. */
  done(target: t.Target, options?: t.Scope): Promise<t.Fragment> {
    return this.#call("done", named(target), options);
  }

  async markUsed(ids: readonly string[], options?: InProject): Promise<void> {
    await this.#call("mark_used", { ids }, options);
  }

  /** Removes a fragment, with its history, from every file of the store. */
  delete(target: t.Target, options?: t.Scope): Promise<t.Deleted> {
    return this.#call("delete", named(target), options);
  }

  /** Deletes what `list` gives for the same filters. */
  deleteWhere(filters: t.Filters & { dryRun?: boolean }): Promise<t.Deleted> {
    return this.#call("delete_where", {}, filters);
  }

  /** Deletes everything in one project. */
  wipe(options?: InProject): Promise<t.Deleted> {
    return this.#call("wipe", {}, options);
  }

  /** The best fragments for a query, by keywords and by meaning. An unrelated query gets none. */
  search(query: string | null, options?: t.SearchOptions & t.InCheckout): Promise<t.SearchResult> {
    return this.#call("search", { query }, options);
  }

  /** What a prompt should hold, within a token budget: pinned fragments, then the most relevant. */
  context(query?: string | null, options?: t.ContextOptions & t.InCheckout): Promise<t.Context> {
    return this.#call("context", { query }, options);
  }

  /** What a request to forget `query` most likely means, to confirm before deleting. */
  findToForget(query: string, options?: InProject & { limit?: number }): Promise<t.SearchResult> {
    return this.#call("find_to_forget", { query }, options);
  }

  /** Pairs of near twins, of which one may be out of date. Nothing is changed. */
  tidy(options?: InProject & t.LongCallOptions & { limit?: number }): Promise<t.TidyReport> {
    return this.#call("tidy", {}, options);
  }

  /** Stores messages as turns, and keeps what is worth remembering. */
  ingest(messages: readonly t.Message[], options?: InProject & { session?: string; peer?: string }): Promise<t.Ingested> {
    return this.#call("ingest", { messages }, options);
  }

  /** As `ingest`, from transcripts of Claude Code and Codex, or folders of them. */
  ingestFiles(paths: t.Path | readonly t.Path[], options?: InProject & t.LongCallOptions): Promise<t.Ingested> {
    return this.#call("ingest_files", { paths: [paths].flat() }, options);
  }

  /** The memories to put into a conversation at its start or for a prompt, none of which it has had before. */
  inject(session: string, options?: InProject & { prompt?: string; reset?: boolean; maxLength?: number; peer?: string }): Promise<t.Context> {
    return this.#call("inject", { session }, options);
  }

  /** A conversation within a token budget: its conclusions and open todos, then its latest turns. */
  compact(session: string, budget?: number | (InProject & { budget?: number }), options?: InProject): Promise<t.Compacted> {
    return this.#call("compact", { session, ...(typeof budget === "object" ? budget : { budget }) }, options);
  }

  sessions(options?: InProject & { allProjects?: boolean }): Promise<t.SessionInfo[]> {
    return this.#call("sessions", {}, options);
  }

  /** One conversation: its turns, the memories that it was given, and those that came from it. */
  session(session: string, options?: InProject): Promise<t.Conversation> {
    return this.#call("session", { session }, options);
  }

  /** The turn that a fragment's `source` names. */
  turn(id: string, options?: InProject): Promise<t.Turn> {
    return this.#call("turn", { id }, options);
  }

  /** The turns that hold all of these very words. */
  searchTurns(query: string, options?: InProject & { limit?: number; session?: string; forPeer?: string; allProjects?: boolean }): Promise<t.TurnHit[]> {
    return this.#call("search_turns", { query }, options);
  }

  /** Deletes a conversation's turns and summary for good. */
  deleteSession(session: string, options?: InProject & { withMemories?: boolean }): Promise<t.DeletedSession> {
    return this.#call("delete_session", { session }, options);
  }

  peers(options?: InProject & { allProjects?: boolean }): Promise<t.PeerInfo[]> {
    return this.#call("peers", {}, options);
  }

  /** The peer who speaks under a channel's name for them, or under none. */
  resolvePeer(name?: string | null, options?: InProject): Promise<string | null> {
    return this.#call("resolve_peer", { name }, options);
  }

  async aliasPeer(alias: string, peer: string, options?: t.CallOptions): Promise<void> {
    await this.#call("alias_peer", { alias, peer }, options);
  }

  async unaliasPeer(alias: string, options?: t.CallOptions): Promise<void> {
    await this.#call("unalias_peer", { alias }, options);
  }

  /** Gives all of one peer's fragments, turns and aliases, in every project, to another. */
  mergePeers(source: string, into: string, options?: t.CallOptions): Promise<t.MergedPeers> {
    return this.#call("merge_peers", { source, into }, options);
  }

  /** A peer's stable facts and preferences, within a token budget. */
  peerCard(peer?: string | null, options?: InProject & { budget?: number }): Promise<t.Context> {
    return this.#call("peer_card", { peer }, options);
  }

  /** Answers from what is stored: with the configured LLM in cited statements, and otherwise with the evidence. */
  ask(question: string, options?: InProject & { peer?: string; depth?: 1 | 2 | 3 }): Promise<t.Answer> {
    return this.#call("ask", { question }, options);
  }

  /** Derives conclusions and flags contradictions, as candidates, if that is due or forced. */
  reflect(peer?: string | null, options?: InProject & { force?: boolean }): Promise<t.Reflection> {
    return this.#call("reflect", { peer }, options);
  }

  /** The session in which `ingest` stores a conversation, by `session.strategy`. */
  sessionFor(conversation: string, options?: InProject & { peer?: string }): Promise<string> {
    return this.#call("session_for", { conversation }, options);
  }

  /** What was done, decided and left open in a period, as Markdown. */
  retro(period?: t.Period | null, options?: t.RetroOptions): Promise<t.Retrospective> {
    return this.#call("retro", { period }, options);
  }

  /** Pulls from a folder or a git remote, merges, and pushes: every project that is not excluded, unless some are named. */
  sync(target?: string | null, options?: t.SyncOptions): Promise<t.Synced> {
    return this.#call("sync", { target }, options);
  }

  /** Stores what the team made of a finding. */
  recordReview(review: t.Review & t.InCheckout): Promise<t.Added>;
  recordReview(finding: string, verdict: t.Verdict, options?: Partial<t.Review> & t.InCheckout): Promise<t.Added>;
  recordReview(finding: string | t.Review, verdict?: t.Verdict, options?: t.InCheckout): Promise<t.Added> {
    return this.#call("record_review", typeof finding === "object" ? finding : { finding, verdict }, options);
  }

  /**
   * For each finding, its standing verdict and related ones. Similarity never suppresses: the `judge`, else the
   * configured LLM, says whether a related finding is the same one reworded. Its answers are remembered.
   */
  async checkFindings<F extends t.ReviewFinding>(findings: readonly F[], options: t.Judge<F> | (t.InCheckout & { judge?: t.Judge<F> }) = {}): Promise<t.CheckedFinding[]> {
    const { judge, ...where } = typeof options === "function" ? { judge: options } : optionsOf(options);
    const answers = [];
    for (const { id, position, earlier } of judge ? await this.#call<t.JudgeQuestion[]>("judge_questions", { findings }, where) : []) {
      answers.push([id, await judge?.(findings[position] as F, earlier)]);
    }
    return this.#call("check_findings", { findings, answers: judge && answers }, where);
  }

  /** The decisions, conventions and verdicts that bear on each file of a unified diff. */
  forDiff(diff: string, options?: t.InCheckout & { budget?: number }): Promise<t.DiffMemories> {
    return this.#call("for_diff", { diff }, options);
  }

  /** Marks the dismissed results of a SARIF 2.1.0 log, given as JSON text, with `suppressions`. */
  filterSarif(sarif: string, options?: t.InCheckout): Promise<t.FilteredSarif> {
    return this.#call("filter_sarif", { sarif }, options);
  }

  /** The fragments that are anchored to code, each with its `freshness`, worst first. */
  stale(options?: t.InCheckout): Promise<t.Fragment[]> {
    return this.#call("stale", {}, options);
  }

  /** The store's part of `memcore doctor`. */
  check(options?: t.LongCallOptions & { fix?: boolean }): Promise<t.Finding[]> {
    return this.#call("check", {}, options);
  }

  /** Archives what has expired or faded, and deletes what has been archived for the grace period. */
  sweep(options?: t.Scope & { dryRun?: boolean; now?: t.When }): Promise<t.SweepReport> {
    return this.#call("sweep", {}, options);
  }

  stats(options?: InProject & { allProjects?: boolean }): Promise<t.Stats> {
    return this.#call("stats", {}, options);
  }

  /** Applies today's privacy rules, and masks the literal, in all that is stored in every project. */
  scrub(options?: string | (t.LongCallOptions & { literal?: string; dryRun?: boolean })): Promise<t.Scrubbed> {
    return this.#call("scrub", {}, typeof options === "string" ? ({ literal: options } as t.CallOptions) : options);
  }

  /** Writes this project, with history, vectors and settings, in a form that `importFile` reads back. */
  export(path: t.Path, options?: t.Scope & { format?: t.Format }): Promise<t.ExportReport> {
    return this.#call("export", { path }, options);
  }

  /** Adds the rows of a JSON, JSON Lines or CSV file. */
  importFile(path: t.Path, options?: t.ImportOptions): Promise<t.Report> {
    return this.#call("import_file", { path }, options);
  }

  /** Copies the whole store to a new file, while others go on writing. */
  async backup(path: t.Path, options?: t.CallOptions): Promise<void> {
    await this.#call("backup", { path }, options);
  }

  model(options?: t.CallOptions): Promise<t.ModelInfo> {
    return this.#call("model", {}, options);
  }

  /** Fetches and loads the model now, so that no later call waits for it. */
  warmUp(options?: t.LongCallOptions): Promise<t.ModelInfo> {
    return this.#call("warm_up", {}, options);
  }

  /** Changes the model and re-embeds every project. Search goes on meanwhile. */
  setModel(name: string, options?: t.LongCallOptions): Promise<t.Reindexed> {
    return this.#call("set_model", { name }, options);
  }

  /** Fills in missing vectors. `rebuild` also builds the search index anew. */
  reindex(options?: t.LongCallOptions & { rebuild?: boolean }): Promise<t.Reindexed> {
    return this.#call("reindex", {}, options);
  }

  /** The unit vector that the store's model gives each text. */
  async embed(texts: readonly string[], options?: t.CallOptions): Promise<Float32Array[]> {
    return (await this.#call<number[][]>("embed", { texts }, options)).map((vector) => Float32Array.from(vector));
  }

  /** Every setting, with the value in force for this project. */
  config(options?: InProject): Promise<t.Setting[]> {
    return this.#call("config", {}, options);
  }

  getConfig(name: string, options?: InProject): Promise<t.Setting> {
    return this.#call("get_config", { name }, options);
  }

  /** Sets a value for every project, or with `forProject` for this one. */
  setConfig(name: string, value: t.Json, options?: t.CallOptions & { forProject?: boolean }): Promise<t.Setting> {
    return this.#call("set_config", { name, value }, options);
  }

  async unsetConfig(name: string, options?: t.CallOptions & { forProject?: boolean }): Promise<void> {
    await this.#call("unset_config", { name }, options);
  }

  projects(options?: t.CallOptions): Promise<t.ProjectInfo[]> {
    return this.#call("projects", {}, options);
  }

  async aliasProject(alias: string, project: string, options?: t.CallOptions): Promise<void> {
    await this.#call("alias_project", { alias, project }, options);
  }

  async unaliasProject(alias: string, options?: t.CallOptions): Promise<void> {
    await this.#call("unalias_project", { alias }, options);
  }

  /** Moves all of `source` into another project, and gives how many fragments it had. */
  mergeProjects(source: string, into: string, options?: t.CallOptions): Promise<number> {
    return this.#call("merge_projects", { source, into }, options);
  }

  /** Gives a project, and all below its name, no context. */
  async excludeProject(project: string, options?: t.CallOptions): Promise<void> {
    await this.#call("exclude_project", { project }, options);
  }

  async includeProject(project: string, options?: t.CallOptions): Promise<void> {
    await this.#call("include_project", { project }, options);
  }

  /** Closes the store once the single writes called before it have landed. On a scoped handle it leaves the store open. */
  async close(): Promise<void> {
    await this.#call("close", {});
  }
}

/** A listing that starts when it is awaited or iterated. */
export class Listing implements AsyncIterable<t.Fragment>, Promise<t.Fragment[]> {
  readonly [Symbol.toStringTag] = "Listing";
  readonly #iterate: () => AsyncIterator<t.Fragment>;
  #all?: Promise<t.Fragment[]>;

  /** @internal */
  constructor(iterate: () => AsyncIterator<t.Fragment>) {
    this.#iterate = iterate;
  }

  [Symbol.asyncIterator](): AsyncIterator<t.Fragment> {
    return this.#iterate();
  }

  #collected(): Promise<t.Fragment[]> {
    const collect = async (): Promise<t.Fragment[]> => {
      const fragments = [];
      for await (const fragment of this) fragments.push(fragment);
      return fragments;
    };
    return (this.#all ??= collect());
  }

  // oxlint-disable-next-line unicorn/no-thenable -- being awaitable is its purpose
  readonly then: Promise<t.Fragment[]>["then"] = (resolved, rejected) => this.#collected().then(resolved, rejected);
  readonly catch: Promise<t.Fragment[]>["catch"] = (rejected) => this.#collected().catch(rejected);
  readonly finally: Promise<t.Fragment[]>["finally"] = (settled) => this.#collected().finally(settled);
}
