import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { createRequire } from "node:module";
import { join } from "node:path";
import test from "node:test";
import { Worker } from "node:worker_threads";
import { MemoryStore } from "memcore";
import { scratch } from "./support.mjs";

const entry = JSON.stringify(createRequire(import.meta.url).resolve("memcore"));
const MEANINGS = [["Puppies need walks", "canine exercise"], ["The cache is Redis", "volatile storage"]];

/** Texts with one meaning share an axis. Any other text points somewhere else. */
function vector(text) {
  const shared = MEANINGS.map((texts) => Number(texts.includes(text)));
  const noise = createHash("sha256").update(text).digest().subarray(2);
  return [...shared, ...Array.from(noise, (byte) => (shared.includes(1) ? 0 : byte - 127.5))];
}

const toy = (texts) => texts.map(vector);
const options = (context) => ({ dbPath: join(scratch(context), "store.db"), project: "test", model: "external:32" });
const best = async (store, query) => (await store.search(query)).hits[0].fragment.content;

/** A program that adds a text, with `embedder` as the source of its embedder. */
function adding(context, embedder) {
  return `new (require(${entry}).MemoryStore)({ ...${JSON.stringify(options(context))}, embedder: ${embedder} }).add("note")`;
}

test("a text is found by its meaning, with arrays or a promise of typed arrays", async (context) => {
  for (const embedder of [toy, async (texts) => toy(texts).map((each) => Float32Array.from(each))]) {
    const store = await MemoryStore.open({ ...options(context), embedder });
    assert.deepEqual((await store.add("Puppies need walks")).warnings, []);
    await store.addMany(["The cache is Redis"]);
    for (const [text, query] of MEANINGS) assert.equal(await best(store, query), text);
  }
});

test("after a failure of any kind, the write waits for reindex", async (context) => {
  const failures = [
    [() => { throw new RangeError("too long"); }, /RangeError: too long/],
    [() => Promise.reject("offline"), /offline/],
    [() => Promise.reject({ status: 429 }), /status: 429/],
    [() => Promise.reject(Symbol("odd")), /Symbol\(odd\)/],
    [() => Promise.reject(), /undefined/],
    [(texts) => vector(texts[0]), /for each text/],
  ];
  for (const [broken, message] of failures) {
    let embed = broken;
    const store = await MemoryStore.open({ ...options(context), embedder: (texts) => embed(texts) });
    const { warnings } = await store.add("Puppies need walks");
    assert.deepEqual(warnings.map(({ code }) => code), ["model_unavailable"]);
    assert.match(warnings[0].message, message);
    assert.equal((await store.stats()).waiting, 1);
    embed = toy;
    await store.reindex();
    assert.equal((await store.stats()).waiting, 0);
    assert.equal(await best(store, "canine exercise"), "Puppies need walks");
  }
});

test("another model, or what is no function, is refused", async (context) => {
  for (const wrong of [{ model: "none", embedder: toy }, { embedder: "toy" }]) {
    await assert.rejects(MemoryStore.open({ ...options(context), ...wrong }), { code: "invalid_input", message: /embedder/ });
  }
});

test("aborting ends the wait for the embedder", async (context) => {
  const controller = new AbortController();
  let answer;
  const embedder = (texts) => new Promise((resolve) => {
    answer = () => resolve(toy(texts));
    controller.abort();
  });
  const store = await MemoryStore.open({ ...options(context), embedder });
  await assert.rejects(store.add("note", { signal: controller.signal }), { name: "AbortError" });
  answer();
  assert.equal((await store.stats()).fragments, 0);
});

test("a process exits by itself once idle, and may exit while it embeds", (context) => {
  const run = (program) => execFileSync(process.execPath, ["-e", program], { encoding: "utf8", timeout: 120_000 });
  const working = adding(context, "async (texts) => texts.map(() => Array(32).fill(1))");
  assert.equal(run(`${working}.then(({ warnings }) => console.log(JSON.stringify(warnings)))`), "[]\n");
  run(adding(context, "() => process.exit(0)"));
});

test("a worker may embed, and may be terminated while it does", async (context) => {
  const start = (embedder) => new Worker(adding(context, embedder), { eval: true });
  const stuck = start(`() => new Promise((resolve) => {
    setTimeout(resolve, 600_000);
    require("node:worker_threads").parentPort.postMessage("embedding");
  })`);
  await once(stuck, "message");
  await stuck.terminate();
  assert.deepEqual(await once(start("(texts) => texts.map(() => Array(32).fill(1))"), "exit"), [0]);
});
