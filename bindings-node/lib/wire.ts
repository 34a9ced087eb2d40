/** Between JavaScript's camel case and Dates, and core's JSON. */

import { fileURLToPath } from "node:url";
import { MemcoreError } from "./errors";
import type { Failure } from "./native";

/** Fields whose keys are the user's own, and are never renamed. */
const VERBATIM = new Set(["metadata", "value", "map", "mapProjects", "byType", "byStatus"]);
const IS_TIME = /At$|^at$|^idleSince$|^lastWrite$/;

function invalid(message: string): MemcoreError {
  return new MemcoreError("invalid_input", message);
}

/** Spreading `true` or `3` gives no options, so `sweep(true)` would be a real sweep. */
export function optionsOf<T extends object>(options: T | null | undefined): Partial<T> {
  if (options === undefined || options === null) return {};
  if (typeof options === "object" && !Array.isArray(options)) return options;
  throw invalid("options go in an object, such as { limit: 3 } or { dryRun: true }");
}

const snakeNames = new Map<string, string>();

function snakeKeys(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(snakeKeys);
  if (value instanceof URL) return fileURLToPath(value);
  if (typeof value !== "object" || value === null || "toJSON" in value || Symbol.iterator in value) return value;
  const renamed: Record<string, unknown> = {};
  for (const [name, field] of Object.entries(value)) {
    let snake = snakeNames.get(name);
    if (snake === undefined) snakeNames.set(name, (snake = name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`)));
    renamed[snake] = VERBATIM.has(name) ? field : snakeKeys(field);
  }
  return renamed;
}

/** `JSON.stringify` would quietly turn these into `null` or `{}`, or leave them out. */
function refuseLossy(this: Record<string, unknown>, name: string, value: unknown): unknown {
  if (typeof value === "number" && !Number.isFinite(value)) throw invalid(`${name}: ${value} cannot be stored; pass a finite number`);
  if (value === null && this[name] instanceof Date) throw invalid(`${name}: the Date is invalid; pass a real one`);
  if (typeof value === "function") throw invalid(`${name}: this call takes no such function; check its spelling`);
  if (value instanceof Set) return [...value];
  if (value instanceof Map) return Object.fromEntries(value);
  return value;
}

/** A request as JSON, with its vector apart. */
export function encode(request: unknown): [json: string, vector?: Float32Array] {
  try {
    if (typeof request !== "object" || request === null) return [JSON.stringify(request) ?? "null"];
    const { vector, ...fields } = request as { vector?: unknown };
    const isBuffer = vector instanceof Float32Array || vector instanceof Float64Array;
    const json = JSON.stringify(snakeKeys(isBuffer ? fields : request), refuseLossy);
    return isBuffer ? [json, vector instanceof Float32Array ? vector : Float32Array.from(vector)] : [json];
  } catch (error) {
    throw error instanceof MemcoreError ? error : invalid(`the request cannot be stored as JSON: ${(error as Error).message}`);
  }
}

interface Field {
  name: string;
  isTime: boolean;
  isVerbatim: boolean;
}

const fields = new Map<string, Field>();

function fieldFor(snake: string): Field {
  let field = fields.get(snake);
  if (field === undefined) {
    const name = snake.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase());
    fields.set(snake, (field = { name, isTime: IS_TIME.test(name), isVerbatim: VERBATIM.has(name) }));
  }
  return field;
}

function revive(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(revive);
  const revived: Record<string, unknown> = {};
  for (const snake in value) {
    const { name, isTime, isVerbatim } = fieldFor(snake);
    const field = (value as Record<string, unknown>)[snake];
    revived[name] = isVerbatim || field === null ? field : isTime ? new Date(field as string) : revive(field);
  }
  return revived;
}

export function decode<T>(json: string): T {
  return revive(JSON.parse(json)) as T;
}

/** The one place where core's errors become JavaScript's. */
export function unwrap<T>(outcome: T | Failure): T {
  if (typeof outcome === "object" && outcome !== null && "failed" in outcome) throw new MemcoreError(outcome.failed, outcome.message);
  return outcome;
}
