import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { join } from "node:path";
import test from "node:test";
import { Worker } from "node:worker_threads";
import { addMemory, loadMemories, MemcoreError, MemoryStore, projectId } from "memcore";
import { fresh, holdLock, scratch } from "./support.mjs";

const require = createRequire(import.meta.url);
const entry = JSON.stringify(require.resolve("memcore"));

test("ESM and CommonJS share one module", () => {
  assert.equal(require("memcore").MemoryStore, MemoryStore);
  assert.equal(projectId("git@github.com:acme/app.git"), "github.com/acme/app");
});

test("addMemory and loadMemories go by project and survival", async (context) => {
  const store = await fresh(context);
  await addMemory(store, { content: "heavy", weight: 0.9, project: "api", metadata: { prNumber: 1, snake_case: 2 } });
  await addMemory(store, { content: "light", weight: 0.1, project: "api" });
  const top = await loadMemories(store, { project: "api", limit: 1 });
  assert.deepEqual(top.map(({ content, metadata }) => [content, metadata]), [["heavy", { prNumber: 1, snake_case: 2 }]]);
  assert.deepEqual([await loadMemories(store), (await store.scoped("api").list()).length], [[], 2]);
});

test("times become Dates by their type, and the user's own keys and values stay as they are", async (context) => {
  const store = await fresh(context);
  const metadata = { created_at: "2020-01-01T00:00:00Z", seenAt: "never", nested: [{ snake_case: 1, camelCase: 2 }] };
  const { id } = await store.add("note", { type: "tool_probability", metadata, files: [{ path: "a.js", startLine: 1, endLine: 2 }] });
  const fragment = await store.get(id);
  assert.ok(fragment.createdAt instanceof Date && fragment.idleSince instanceof Date);
  assert.deepEqual([fragment.metadata, fragment.expiresAt, fragment.files[0].startLine], [metadata, null, 1]);
  assert.equal((await store.list({ metadata: { seenAt: "never" } })).length, 1);
  assert.deepEqual((await store.update(id, { metadata: { otherKey: 1 } })).metadata.otherKey, 1);
  assert.equal((await store.stats()).byType.tool_probability, 1);
});

test("vectors may be typed arrays", async (context) => {
  const store = await fresh(context, "external:2");
  await store.addMany([{ content: "up", vector: new Float32Array([0, 1]) }, { content: "right", vector: new Float64Array([1, 0]) }]);
  const { hits } = await store.search(null, { vector: new Float32Array([9, 0, 1]).subarray(1) });
  assert.deepEqual(hits.map((hit) => hit.fragment.content), ["up"]);
});

test("what JSON would mangle is invalid input", async (context) => {
  const store = await fresh(context);
  const cycle = {};
  cycle.self = cycle;
  for (const bad of [{ weight: NaN }, { createdAt: new Date("never") }, { content: "\ud800" }, { metadata: cycle }, { tgas: [] }, { content: 7 }]) {
    await assert.rejects(store.add({ content: "x", ...bad }), (error) => error instanceof MemcoreError && error.code === "invalid_input");
    assert.equal((await store.addMany([{ content: "x", ...bad }])).failed, 1);
  }
  await assert.rejects(store.addMany("letters"), { code: "invalid_input" });
  await assert.rejects(new MemoryStore({ dbPath: join(scratch(context), "none.db"), create: false }).stats(), { code: "not_found" });
  assert.equal((await store.stats()).fragments, 0);
});

test("options that are no object, or a misspelled callback, are refused", async (context) => {
  const store = await fresh(context);
  await store.add({ content: "old", lastUsedAt: "2015-01-01" });
  const calls = [store.sweep(true), store.search("old", 3), store.list(1), loadMemories(store, 1), store.add("x", "todo"), store.addMany(["x"], { onprogress() {} }), MemoryStore.open("team.db")];
  await Promise.all(calls.map((call) => assert.rejects(call, { code: "invalid_input" })));
  assert.equal((await store.list(null)).length, 1);
});

test("addMany streams an async iterable, and keeps what came before its failure", async (context) => {
  const store = await fresh(context);
  async function* notes() {
    for (let number = 0; number < 3000; number++) yield `note ${number}`;
    throw new Error("the source broke");
  }
  const progress = [];
  await assert.rejects(store.addMany(notes(), { onProgress: ({ done }) => progress.push(done) }), /source broke/);
  let count = 0;
  for await (const fragment of store.list()) assert.equal(fragment.content, `note ${2999 - count++}`);
  assert.deepEqual([count, progress.at(-1)], [3000, 3000]);
});

test("an abort stops an endless load", async (context) => {
  const store = await fresh(context);
  const controller = new AbortController();
  function* endless() {
    for (let number = 0; ; number++) yield `note ${number}`;
  }
  await assert.rejects(store.addMany(endless(), { signal: controller.signal, onProgress: () => controller.abort() }), { name: "AbortError" });
  assert.ok((await store.stats()).fragments > 0);
});

test("writes that wait for the lock starve neither Node's pool nor reads, and can be aborted", async (context) => {
  const store = await fresh(context);
  const controller = new AbortController();
  const release = await holdLock(store);
  const running = store.add("aborted while it waits", { signal: controller.signal });
  const waiting = Array.from({ length: 32 }, (_, number) => store.add(`note ${number}`));
  await assert.rejects(store.add("aborted in the queue", { signal: AbortSignal.timeout(50) }), { name: "TimeoutError" });
  assert.ok((await readFile(new URL(import.meta.url))).length > 0);
  assert.deepEqual((await store.search("note")).hits, []);

  controller.abort();
  await assert.rejects(running, { name: "AbortError" });
  await release();
  await Promise.all(waiting);
  assert.deepEqual((await store.list({ order: "oldest" })).map(({ content }) => content), waiting.map((_, number) => `note ${number}`));
});

test("worker threads share a store, and may be terminated in the middle of a call", async (context) => {
  const store = await fresh(context);
  const start = (count) => {
    const program = `const store = new (require(${entry}).MemoryStore)({ dbPath: ${JSON.stringify(store.path)}, project: "test" });
      (async () => { for (let number = 0; number < ${count}; number++) {
        await store.add("note " + (number % 50));
        require("node:worker_threads").parentPort.postMessage(number);
      } })();`;
    return new Worker(program, { eval: true });
  };
  const endless = start(Infinity);
  await once(endless, "message");
  await endless.terminate();
  assert.deepEqual(await Promise.all([start(50), start(50)].map((worker) => once(worker, "exit"))), [[0], [0]]);
  assert.equal((await store.stats()).fragments, 50);
});

test("a process exits by itself with its store open, and the package has the command", (context) => {
  const dbPath = join(scratch(context), "store.db");
  const run = (...words) => execFileSync(process.execPath, words, { encoding: "utf8", timeout: 120_000 });
  run("-e", `new (require(${entry}).MemoryStore)(${JSON.stringify({ dbPath, project: "test", model: "english" })}).add("Puppies need walks")`);
  assert.match(run(require.resolve("../dist/cli.js"), "search", "exercise for a young dog", "--db", dbPath, "--project", "test"), /Puppies/);
});

test("a judge settles a rewording, and is asked once", async (context) => {
  const store = await fresh(context);
  const asked = [];
  await store.recordReview("The retry loop in fetch has no upper bound", "dismissed", { path: "a.js" });
  const findings = [{ finding: "fetch may retry without bound", path: "a.js", line: 3 }];
  assert.equal((await store.checkFindings(findings))[0].suppress, false);
  const judge = async (finding, earlier) => asked.push([finding.line, earlier.verdict]) > 0;
  assert.equal((await store.checkFindings(findings, judge))[0].suppress, true);
  assert.equal((await store.checkFindings(findings, { judge }))[0].suppress, true);
  assert.deepEqual(asked, [[3, "dismissed"]]);
});

test("closing a store ends its threads", async (context) => {
  const dbPath = join(scratch(context), "store.db");
  const threads = () => readdirSync("/proc/self/task").length;
  const before = threads();
  for (let round = 0; round < 100; round++) {
    const store = await MemoryStore.open({ dbPath, project: "test", model: "none" });
    await store.add("note");
    await store.search("note");
    await store.close();
  }
  assert.ok(threads() < before + 50);
});
