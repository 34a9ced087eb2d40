/** Connects one native call to its AbortSignal and its progress callback. */

import { native, type Outcome, type Task } from "./native";
import type { LongCallOptions, OnSpan, Progress, Span } from "./types";
import { decode, unwrap } from "./wire";

const PROGRESS_INTERVAL_MS = 100;

/** Shared by all calls without a signal or a callback, since a native object is costly to create and to collect. */
const UNWATCHED = new native.Task();

export class Call {
  readonly #task: Task;
  readonly #options: LongCallOptions;
  readonly #onSpan?: OnSpan;

  constructor(options: LongCallOptions, onSpan?: OnSpan) {
    this.#options = options;
    this.#onSpan = onSpan;
    this.#task = options.signal || options.onProgress || onSpan ? new native.Task(onSpan !== undefined) : UNWATCHED;
  }

  run<T>(start: (task: Task) => Outcome<T>): Promise<T> {
    const result = this.#watch(start);
    return this.#onSpan ? result.finally(() => this.#reportSpans()) : result;
  }

  /** A callback that throws must not make a committed write look failed. */
  #reportSpans(): void {
    try {
      for (const span of JSON.parse(this.#task.takeSpans() ?? "[]") as Span[]) this.#onSpan?.(span);
    } catch (error) {
      process.emitWarning(error instanceof Error ? error : String(error));
    }
  }

  /** Work that was aborted too late to be stopped still resolves, so that no committed write is reported as lost. */
  async #watch<T>(start: (task: Task) => Outcome<T>): Promise<T> {
    const { signal, onProgress } = this.#options;
    if (signal === undefined && onProgress === undefined) return unwrap(await start(this.#task));
    signal?.throwIfAborted();

    let stopped: { reason: unknown } | undefined;
    let rejectUnstarted: (reason: unknown) => void = () => {};
    const neverStarted = new Promise<never>((_, reject) => (rejectUnstarted = reject));
    const stop = (reason: unknown): void => {
      stopped ??= { reason };
      if (!this.#task.abort()) rejectUnstarted(reason);
    };
    const onAbort = (): void => stop(signal?.reason);
    const report = (): void => {
      const progress = this.#task.takeProgress();
      if (progress !== null) onProgress?.(decode<Progress>(progress, "Progress"));
    };
    const reportOrStop = (): void => {
      try {
        report();
      } catch (error) {
        stop(error);
      }
    };
    signal?.addEventListener("abort", onAbort);
    const timer = onProgress && setInterval(reportOrStop, PROGRESS_INTERVAL_MS);
    try {
      const result = unwrap(await Promise.race([start(this.#task), neverStarted]));
      report();
      return result;
    } catch (error) {
      throw stopped ? stopped.reason : error;
    } finally {
      clearInterval(timer);
      signal?.removeEventListener("abort", onAbort);
    }
  }
}
