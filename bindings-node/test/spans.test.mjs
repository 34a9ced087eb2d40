import assert from "node:assert/strict";
import { once } from "node:events";
import { join } from "node:path";
import test from "node:test";
import { MemoryStore } from "memcore";
import { scratch } from "./support.mjs";

function open(context, onSpan) {
  return MemoryStore.open({ dbPath: join(scratch(context), "store.db"), project: "test", model: "none", onSpan });
}

test("spans have names and counts and no text, also from a scoped handle and a bulk load", async (context) => {
  const spans = [];
  const store = await open(context, (span) => spans.push(span));
  for (const handle of [store, store.scoped("other")]) {
    spans.length = 0;
    await handle.add("The walrus sleeps");
    await handle.addMany(["A walrus swims", "A heron waits"]);
    await handle.search("walrus");
    const named = (wanted) => spans.find(({ name }) => name === wanted);
    assert.deepEqual([named("add").parent, named("rank").parent], [null, "search"]);
    assert.deepEqual([named("add_batch").counts, named("search").counts], [{ items: 2 }, { queries: 1, hits: 2 }]);
    assert.ok(spans.every(({ milliseconds }) => milliseconds >= 0));
    assert.doesNotMatch(JSON.stringify(spans), /walrus|heron/);
  }
});

test("an onSpan that throws gives a warning, and the call succeeds", async (context) => {
  const store = await open(context, () => assert.fail("the exporter is down"));
  const warned = once(process, "warning");
  assert.equal((await store.add("note")).outcome, "created");
  assert.equal((await warned)[0].message, "the exporter is down");
});
