// The scenarios that every language runs; see tests/scenarios/README.md.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { MemoryStore } from "memcore";
import { scratch } from "./support.mjs";

const FOLDER = new URL("../../tests/scenarios/", import.meta.url);
const camel = (name) => name.replace(/_([a-z])/g, (_, letter) => letter.toUpperCase());

/** Arguments and expectations as a JavaScript user would write them. */
function native(value) {
  if (Array.isArray(value)) return value.map(native);
  if (typeof value === "string" && /^\d{4}-.*Z$/.test(value)) return new Date(value);
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([name, field]) => [camel(name), name === "metadata" ? field : native(field)]));
}

const POSITIONAL = {
  addMany: ["items"], search: ["query"], context: ["query"], findToForget: ["query"], markUsed: ["ids"], embed: ["texts"],
  export: ["path"], importFile: ["path"], backup: ["path"], setModel: ["name"], getConfig: ["name"], unsetConfig: ["name"],
  setConfig: ["name", "value"], aliasProject: ["alias", "project"], unaliasProject: ["alias"],
  mergeProjects: ["source", "into"], excludeProject: ["project"], includeProject: ["project"],
  ingest: ["messages"], ingestFiles: ["paths"], inject: ["session"], compact: ["session"], session: ["session"], turn: ["id"],
  searchTurns: ["query"], searchConversations: ["query"], deleteSession: ["session"], recordReview: ["finding", "verdict"], checkFindings: ["findings"],
  forDiff: ["diff"], addExample: ["diff"], feedback: ["helpful"], filterSarif: ["sarif"], resolvePeer: ["name"], aliasPeer: ["alias", "peer"], unaliasPeer: ["alias"],
  mergePeers: ["source", "into"], peerCard: ["peer"], ask: ["question"], reflect: ["peer"], sessionFor: ["conversation"], retro: ["period"], sync: ["target"],
  copyTo: ["target"], grant: ["role"], revoke: ["role"], searchMany: ["queries"], mirror: ["folder"], erasePeer: ["peer"],
  recover: ["path"], supersede: ["by"], turnsAround: ["id"],
};
const TARGETED = ["get", "history", "update", "pin", "unpin", "confirm", "restore", "done", "delete", "addExample", "feedback", "supersede"];

function invoke(store, method, options) {
  const take = (name) => {
    const value = options[name];
    delete options[name];
    return value;
  };
  const target = TARGETED.includes(method) ? [take("id") ?? { key: take("key") }] : [];
  const leading = [...target, ...(POSITIONAL[method] ?? []).map(take)];
  return store[method](...leading, options);
}

function check(actual, expected) {
  if (expected === "*") return assert.ok(actual !== null && actual !== undefined);
  if (typeof expected !== "object" || expected === null || expected instanceof Date) return assert.deepEqual(actual, expected);
  const { $exact, ...fields } = expected;
  if ($exact || Array.isArray(expected)) assert.deepEqual(new Set(Object.keys(actual)), new Set(Object.keys(fields)));
  for (const [name, field] of Object.entries(fields)) check(actual[name], field);
}

for (const file of readdirSync(FOLDER).filter((name) => name.endsWith(".json"))) {
  test(`scenario ${file}`, async (context) => {
    const scenario = JSON.parse(readFileSync(new URL(file, FOLDER), "utf8"));
    const folder = scratch(context);
    const store = new MemoryStore({ dbPath: join(folder, "store.db"), ...native(scenario.open) });
    const saved = [['"$folder', `"${folder}`]];
    for (const template of scenario.steps) {
      const text = saved.reduce((step, [name, value]) => step.replaceAll(name, value), JSON.stringify(template));
      const step = native(JSON.parse(text));
      try {
        const pending = invoke(store, camel(step.call), step.args);
        const result = await (step.error ? assert.rejects(pending, { code: step.error }) : pending);
        if ("expect" in step) check(result, step.expect);
        if (step.save) saved.push([`"$${step.save}"`, JSON.stringify(result.id)]);
      } catch (cause) {
        throw new Error(text, { cause });
      }
    }
  });
}
