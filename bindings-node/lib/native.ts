/** Loads the addon, and says what it offers. */

import { existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";

export interface Failure {
  failed: string;
  message: string;
}

export type Outcome<T> = Promise<T | Failure>;

export interface Task {
  abort(): boolean;
  takeProgress(): string | null;
  takeSpans(): string | null;
}

/** Texts that a native thread waits to have embedded. */
export interface Batch {
  readonly texts: string[];
  resolve(vectors: Float32Array[]): void;
  reject(message: string): void;
}

export interface Cursor {
  page(task: Task): Outcome<string>;
}

export interface Loader {
  stage(item: string, vector?: Float32Array): boolean;
  refuse(key: string | undefined, message: string): boolean;
  drain(task: Task, isLast: boolean): Outcome<string>;
}

export interface Store {
  readonly path: string;
  readonly project: string | null;
  scoped(task: Task, project: string): Outcome<Store>;
  call(task: Task, operation: string, request: string, vector?: Float32Array): Outcome<string>;
  list(task: Task, request: string): Outcome<Cursor>;
  loader(task: Task, options: string): Outcome<Loader>;
}

interface Addon {
  Task: new (recordsSpans?: boolean) => Task;
  open(task: Task, options: string, embedder?: (batch: Batch) => void): Outcome<Store>;
  projectId(urlOrPath: string): string | Failure;
  suggestOnnxRuntime(library: string): void;
  runCli(launcher: string[], commandLine: string[]): number;
}

function load(): Addon {
  const platform = `${process.platform}-${process.arch}`;
  const file = join(__dirname, `memcore.${platform}.node`);
  if (!existsSync(file)) throw new Error(`this memcore package has no build for ${platform}; install it from its git URL, which builds one`);
  return require(file) as Addon;
}

/** The library of `onnxruntime-node`, if the application happens to have that package. */
function findOnnxRuntime(): string | undefined {
  try {
    const binaries = join(dirname(require.resolve("onnxruntime-node")), "..", "bin");
    const folders = readdirSync(binaries).map((api) => join(binaries, api, process.platform, process.arch));
    const files = folders.flatMap((folder) => readdirSync(folder).map((name) => join(folder, name)));
    return files.find((file) => /[\\/](libonnxruntime\.[^\\/]+|onnxruntime\.dll)$/.test(file));
  } catch {
    // Without it, the model runs on the runtime that is built in.
    return undefined;
  }
}

export const native = load();

// Set before any native thread can read the environment.
process.env.ORT_DISABLE_TELEMETRY ??= "1";
const library = findOnnxRuntime();
if (library) native.suggestOnnxRuntime(library);
