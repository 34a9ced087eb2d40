/** Shared long-term memory for coding agents, review bots and batch jobs, in one SQLite file. */

import { native } from "./native";
import { MemoryStore } from "./store";
import type { Added, CallOptions, Fragment, ListOptions, NewFragment } from "./types";
import { optionsOf, unwrap } from "./wire";

export { MemcoreError, type ErrorCode } from "./errors";
export type { Listing } from "./store";
export type * from "./types";
export { MemoryStore };

/** The same as `store.add`. */
export function addMemory(store: MemoryStore, memory: NewFragment, options?: CallOptions): Promise<Added> {
  return store.add(memory, options);
}

/** Fragments by survival, pinned ones first. This does not count as use. */
export async function loadMemories(store: MemoryStore, options?: Omit<ListOptions, "order">): Promise<Fragment[]> {
  return store.list({ ...optionsOf(options), order: "survival" });
}

/** The project name for a git URL or a folder, as the command line derives it there. */
export function projectId(urlOrPath: string): string {
  return unwrap(native.projectId(urlOrPath));
}
