/** Answers the addon's batches of texts with the caller's embedder. */

import { inspect } from "node:util";
import { MemcoreError } from "./errors";
import type { Batch } from "./native";
import type { Embedder, Vector } from "./values";

function isVector(value: unknown): value is Vector {
  if (Array.isArray(value)) return value.every((number) => typeof number === "number");
  // Unlike `instanceof`, this also knows the typed arrays of another realm.
  return ArrayBuffer.isView(value) && "length" in value;
}

function toVectors(returned: unknown): Float32Array[] {
  if (!Array.isArray(returned) || !returned.every(isVector)) {
    throw new TypeError("it must return an array with one number[] or Float32Array for each text");
  }
  return returned.map((vector) => Float32Array.from(vector));
}

/** Any value can be thrown, even one that throws when it is printed. */
function describe(thrown: unknown): string {
  try {
    return typeof thrown === "string" || thrown instanceof Error ? String(thrown) : inspect(thrown);
  } catch {
    return "it threw a value that cannot be printed";
  }
}

/** The function that the addon calls. It always answers and never throws, since nothing could catch that. */
export function batchHandler(embedder: Embedder | null | undefined): ((batch: Batch) => void) | undefined {
  if (embedder === undefined || embedder === null) return undefined;
  if (typeof embedder !== "function") {
    throw new MemcoreError("invalid_input", "embedder must be a function that takes an array of texts");
  }
  return async (batch) => {
    try {
      batch.resolve(toVectors(await embedder(batch.texts)));
    } catch (thrown) {
      batch.reject(describe(thrown));
    }
  };
}
