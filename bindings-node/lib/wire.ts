/** Converts between JavaScript's camel case and Dates, and core's JSON. */

import { fileURLToPath } from "node:url";
import { MemcoreError } from "./errors";
import type { Failure } from "./native";
import { REQUEST_FIELDS, RESULT_FIELDS } from "./shapes";
import type { Target } from "./values";

/**
 * What a value in core's JSON is. The generated `shapes.ts` has one for every value that needs it.
 *
 * - `"time"` and `"vector"` become a `Date` and a `Float32Array`.
 * - `"verbatim"` holds the user's own keys, which are never renamed.
 * - Any other text names a struct, whose keys are renamed.
 * - `[shape]` is a list, and `{ values: shape }` is a map with the user's own keys.
 */
export type Shape = string | [Shape] | { values: Shape };

/** The shapes of a struct's fields, by their names in snake case. */
export type Fields = Record<string, Shape | undefined>;

function invalid(message: string): MemcoreError {
  return new MemcoreError("invalid_input", message);
}

/** Refuses options that are not an object. Spreading `true` gives nothing, so `sweep(true)` would really sweep. */
export function optionsOf<T extends object>(options: T | null | undefined): Partial<T> {
  if (options === undefined || options === null) return {};
  if (typeof options === "object" && !Array.isArray(options)) return options;
  throw invalid("options go in an object, such as { limit: 3 } or { dryRun: true }");
}

export function targetFields(target: Target): object {
  return typeof target === "object" ? target : { id: target };
}

function mapValues(map: object, convert: (value: unknown) => unknown): object {
  return Object.fromEntries(Object.entries(map).map(([key, value]) => [key, convert(value)]));
}

const snakeNames = new Map<string, string>();

function snakeCase(name: string): string {
  let snake = snakeNames.get(name);
  if (snake === undefined) {
    snake = name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
    snakeNames.set(name, snake);
  }
  return snake;
}

function snakeKeys(value: unknown, shape: Shape | undefined): unknown {
  if (typeof value !== "object" || value === null || shape === "verbatim") return value;
  if (Array.isArray(shape)) return snakeKeys(value, shape[0]);
  if (Array.isArray(value)) return value.map((item) => snakeKeys(item, shape));
  if (value instanceof URL) return fileURLToPath(value);
  if ("toJSON" in value || Symbol.iterator in value) return value;
  if (typeof shape === "object") return mapValues(value, (each) => snakeKeys(each, shape.values));
  const shapes = shape === undefined ? undefined : REQUEST_FIELDS[shape];
  const renamed: Record<string, unknown> = {};
  for (const [name, field] of Object.entries(value)) {
    const snake = snakeCase(name);
    renamed[snake] = typeof field === "object" ? snakeKeys(field, shapes?.[snake]) : field;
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

/** An operation's arguments as JSON. A vector in a typed array is returned beside it, to be passed as a buffer. */
export function encode(operation: string, request: unknown): [json: string, vector?: Float32Array] {
  try {
    if (typeof request !== "object" || request === null) return [JSON.stringify(request) ?? "null"];
    const { vector, ...fields } = request as { vector?: unknown };
    const isBuffer = vector instanceof Float32Array || vector instanceof Float64Array;
    const json = JSON.stringify(snakeKeys(isBuffer ? fields : request, operation), refuseLossy);
    return isBuffer ? [json, vector instanceof Float32Array ? vector : Float32Array.from(vector)] : [json];
  } catch (error) {
    throw error instanceof MemcoreError ? error : invalid(`the request cannot be stored as JSON: ${(error as Error).message}`);
  }
}

/** Converts a parsed value, which is not null, into what the caller gets. */
type Reviver = (value: unknown) => unknown;

function revive(value: unknown, reviver: Reviver | undefined): unknown {
  return reviver === undefined || value === null ? value : reviver(value);
}

const revivers = new Map<string, Reviver>([
  ["time", (value) => new Date(value as string)],
  ["vector", (value) => Float32Array.from(value as number[])],
  ["verbatim", (value) => value],
]);

function reviverFor(shape: Shape): Reviver {
  if (Array.isArray(shape)) {
    const reviver = reviverFor(shape[0]);
    return (list) => (list as unknown[]).map((item) => revive(item, reviver));
  }
  if (typeof shape === "object") {
    const reviver = reviverFor(shape.values);
    return (map) => mapValues(map as object, (value) => revive(value, reviver));
  }
  let reviver = revivers.get(shape);
  if (reviver === undefined) {
    reviver = structReviver(RESULT_FIELDS[shape] ?? {});
    revivers.set(shape, reviver);
  }
  return reviver;
}

function structReviver(shapes: Fields): Reviver {
  // Filled as fields are first seen, which also lets a struct contain itself.
  const fields = new Map<string, { name: string; reviver: Reviver | undefined }>();
  return (struct) => {
    const revived: Record<string, unknown> = {};
    for (const snake in struct as object) {
      let field = fields.get(snake);
      if (field === undefined) {
        const name = snake.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase());
        const shape = shapes[snake];
        field = { name, reviver: shape === undefined ? undefined : reviverFor(shape) };
        fields.set(snake, field);
      }
      revived[field.name] = revive((struct as Record<string, unknown>)[snake], field.reviver);
    }
    return revived;
  };
}

export function decode<T>(json: string, shape: Shape | undefined): T {
  return revive(JSON.parse(json), shape === undefined ? undefined : reviverFor(shape)) as T;
}

/** The one place where core's errors become JavaScript's. */
export function unwrap<T>(outcome: T | Failure): T {
  if (typeof outcome === "object" && outcome !== null && "failed" in outcome) throw new MemcoreError(outcome.failed, outcome.message);
  return outcome;
}
