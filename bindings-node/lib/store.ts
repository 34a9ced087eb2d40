/** The store: opening, streams, and methods with several forms. The others are generated, in `operations.ts`. */

import { Call } from "./call";
import { batchHandler } from "./embedder";
import { MemcoreError } from "./errors";
import { native, type Loader, type Store } from "./native";
import { Operations } from "./operations";
import { RESULTS } from "./shapes";
import type * as t from "./types";
import { decode, encode, optionsOf } from "./wire";

async function open(options?: t.OpenOptions): Promise<Store> {
  const { dbPath, embedder, onSpan, ...rest } = optionsOf(options);
  if (onSpan != null && typeof onSpan !== "function") throw new MemcoreError("invalid_input", "onSpan must be a function");
  const onBatch = batchHandler(embedder);
  return new Call({}).run((task) => native.open(task, encode("open", { path: dbPath, ...rest })[0], onBatch));
}

/** Queues one item of a bulk load. Returns whether the queue is full and should be written. */
function stage(loader: Loader, item: string | t.NewFragment): boolean {
  try {
    return loader.stage(...encode("add", item));
  } catch (error) {
    const key = typeof item === "object" && typeof item.key === "string" ? item.key : undefined;
    return loader.refuse(key, (error as Error).message);
  }
}

/**
 * A handle on a store and one project in it. Every call runs off the event loop, and a write is on disk when its
 * promise resolves. An idle store does not keep the process alive.
 */
export class MemoryStore extends Operations {
  readonly #opening: Promise<Store>;
  #opened?: Store;
  readonly #onSpan?: t.OnSpan;

  /** Starts to open the store. If that fails, every call rejects; `MemoryStore.open` rejects at once instead. */
  constructor(options?: t.OpenOptions);
  /** @internal */
  constructor(options: t.OpenOptions, opening: Promise<Store>);
  constructor(options?: t.OpenOptions, opening?: Promise<Store>) {
    super();
    this.#opening = opening ?? open(options);
    this.#onSpan = options?.onSpan ?? undefined;
    // A failure to open is reported by each call, so it must not also be an unhandled rejection.
    this.#opening.then((store) => (this.#opened = store)).catch(() => {});
  }

  /** Opens the store, and creates it if it is missing. */
  static async open(options?: t.OpenOptions): Promise<MemoryStore> {
    const store = new MemoryStore(options);
    await store.#opening;
    return store;
  }

  /** The store's file, or its server's URL without the password, once it is open. */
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
    return new MemoryStore({ onSpan: this.#onSpan }, opening);
  }

  /** @internal */
  protected async invoke<T>(operation: string, fields: object, given?: t.LongCallOptions): Promise<T> {
    const { signal, onProgress, ...options }: t.LongCallOptions = { ...fields, ...optionsOf(given) };
    // Encoded first, so that the caller may change its objects as soon as this returns.
    const [request, vector] = encode(operation, options);
    const copy = vector?.slice();
    const store = await this.#opening;
    const json = await new Call({ signal, onProgress }, this.#onSpan).run((task) => store.call(task, operation, request, copy));
    return decode<T>(json, RESULTS[operation]);
  }

  /** Stores a fragment, unless it is already there. Adding the same thing twice is safe. */
  add(fragment: string | t.NewFragment, options?: Omit<t.NewFragment, "content"> & t.InCheckout): Promise<t.Added> {
    return this.invoke("add", typeof fragment === "object" ? fragment : { content: fragment }, options);
  }

  /** Streams items. A bad one is reported and stops nothing; if the iterable throws, those before are stored. */
  async addMany(
    items: Iterable<string | t.NewFragment> | AsyncIterable<string | t.NewFragment>,
    options?: t.BulkOptions,
  ): Promise<t.Report> {
    const { signal, onProgress, ...defaults } = optionsOf(options);
    if (typeof items !== "object" || items === null || !(Symbol.iterator in items || Symbol.asyncIterator in items)) {
      throw new MemcoreError("invalid_input", "addMany takes an array or an iterable of items; use add for a single one");
    }
    const store = await this.#opening;
    const call = new Call({ signal, onProgress }, this.#onSpan);
    const loader = await call.run((task) => store.loader(task, encode("add_many", defaults)[0]));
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
    return decode<t.Report>(await drain(true), "Report");
  }

  /** The fragments that match, newest first. Await it for an array, or use `for await` to read it a page at a time. */
  list(options?: t.ListOptions): Listing {
    const opening = this.#opening;
    // The options are copied now, as in every call, but bad ones are refused only when the listing is read.
    const given = options instanceof Object && !Array.isArray(options) ? { ...options } : options;
    return new Listing(async function* () {
      const { signal, ...request } = optionsOf(given);
      const store = await opening;
      const call = new Call({ signal });
      const cursor = await call.run((task) => store.list(task, encode("list", request)[0]));
      for (;;) {
        const page = decode<t.Fragment[]>(await call.run((task) => cursor.page(task)), ["Fragment"]);
        if (page.length === 0) return;
        yield* page;
      }
    });
  }

  /** A conversation within a token budget: its conclusions and open todos, then its latest turns. */
  compact(session: string, budget?: number | t.CompactOptions, options?: t.CompactOptions): Promise<t.Compacted> {
    return this.invoke("compact", { session, ...(typeof budget === "object" ? budget : { budget }) }, options);
  }

  /** Stores what the team made of a review finding. Recording it twice is safe. */
  recordReview(review: t.Review & t.InCheckout): Promise<t.Added>;
  recordReview(finding: string, verdict: t.Verdict, options?: Partial<t.Review> & t.InCheckout): Promise<t.Added>;
  recordReview(finding: string | t.Review, verdict?: t.Verdict, options?: t.InCheckout): Promise<t.Added> {
    return this.invoke("record_review", typeof finding === "object" ? finding : { finding, verdict }, options);
  }

  /**
   * For each finding, the current verdict on it, and verdicts on related findings.
   *
   * Similarity alone never suppresses a finding. The `judge`, or else the configured LLM, says whether a related
   * finding is the same one reworded. Its answers are remembered.
   */
  async checkFindings<F extends t.ReviewFinding>(
    findings: readonly F[],
    options: t.Judge<F> | (t.InCheckout & { judge?: t.Judge<F> }) = {},
  ): Promise<t.CheckedFinding[]> {
    const { judge, ...rest } = typeof options === "function" ? { judge: options } : optionsOf(options);
    if (!judge) return this.invoke("check_findings", { findings }, rest);
    const questions = await this.invoke<t.JudgeQuestion[]>("judge_questions", { findings }, rest);
    const answers = [];
    for (const { id, position, earlier } of questions) {
      answers.push([id, await judge(findings[position] as F, earlier)]);
    }
    return this.invoke("check_findings", { findings, answers }, rest);
  }

  /** Applies today's privacy rules to all that is stored, in every project. A text stands for `{ literal }`. */
  scrub(options?: string | t.ScrubOptions): Promise<t.Scrubbed> {
    const given: t.ScrubOptions | undefined = typeof options === "string" ? { literal: options } : options;
    return this.invoke("scrub", {}, given);
  }

  /** Closes the store once earlier single writes have finished. On a scoped handle it leaves the store open. */
  async close(): Promise<void> {
    await this.invoke("close", {});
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
