// Written against memcore 0.1.0 and never edited. Its argument is an empty folder.
/* oxlint-disable */
import assert from "node:assert/strict";
import { join } from "node:path";
import { addMemory, loadMemories, MemcoreError, MemoryStore, projectId } from "memcore";
import type { Bearing, Finding, Fragment, Message, NewFragment, SearchOptions, TidyReport } from "memcore";

// The release has no name of its own for these.
type Twins = TidyReport["pairs"][number];

const DIFF = "--- a/src/http.js\n+++ b/src/http.js\n@@ -1 +1 @@\n-old\n+new\n";
const folder = process.argv[2];
const failsWith = (code: string) => (error: unknown) => error instanceof MemcoreError && error.code === code;
const store = new MemoryStore({ dbPath: join(folder, "team.db"), project: "gateway", directory: folder, model: "none" });

const note: NewFragment = {
  content: "Outbound requests time out after 5 s",
  type: "decision",
  key: "timeout",
  tags: ["http"],
  files: ["src/http.js"],
  metadata: { pull_request: 812 },
  createdAt: new Date("2026-06-01T00:00:00Z"),
};
assert.equal((await store.add(note)).outcome, "created");
assert.equal((await addMemory(store, note)).outcome, "duplicate");
await assert.rejects(store.add("Requests never time out", { key: "timeout" }), failsWith("conflict"));
const report = await store.addMany([
  { content: "The nightly job sends batches of 500 payments", key: "old" },
  { content: "The nightly job sends batches of 800 payments", key: "new" },
  { content: "订单表不加外键约束", key: "zh" },
  { content: "Too heavy", weight: 7 },
]);
assert.deepEqual([report.created, report.failed, report.errors[0].code], [3, 1, "invalid_input"]);
assert.equal((await store.update({ key: "timeout" }, { weight: 0.9 })).revision, 2);
assert.equal((await store.pin({ key: "zh" })).pinned, true);

const options: SearchOptions = { limit: 3, mode: "keyword", types: "decision" };
const { hits } = await store.search("outbound requests", options);
assert.deepEqual([hits[0].fragment.key, hits[0].explain.similarity], ["timeout", null]);
assert.equal((await store.search("外键")).hits.length, 1);
assert.deepEqual((await store.search("sourdough")).hits, []);
const listed: Fragment[] = [];
for await (const fragment of store.list({ tags: "http" })) listed.push(fragment);
assert.deepEqual(listed[0].createdAt, note.createdAt);
assert.deepEqual((await store.get(listed[0].id)).metadata, { pull_request: 812 });
assert.equal((await loadMemories(store, { limit: 1 }))[0].key, "zh");
assert.match((await store.context("outbound requests", { budget: 500 })).text, /time out after 5 s/);
await assert.rejects(store.search("outbound", { signal: AbortSignal.abort() }), { name: "AbortError" });

const bearing: Bearing = (await store.forDiff(DIFF)).files[0].memories[0];
assert.deepEqual([bearing.fragment.key, bearing.by], ["timeout", "path"]);
await store.recordReview("Unused import", "dismissed", { path: "tests/**" });
const checked = await store.checkFindings(["tests/a.js", "src/a.js"].map((path) => ({ finding: "Unused import", path })));
assert.deepEqual(checked.map((each) => each.suppress), [true, false]);

const messages: Message[] = [
  { role: "user", content: "Why does the proxy log ECONNRESET?" },
  { role: "assistant", content: "It is restarting." },
];
assert.equal((await store.ingest(messages, { session: "chat", peer: "ada" })).turns, 2);
assert.equal((await store.searchTurns("ECONNRESET"))[0].turn.session, "chat");
assert.equal((await store.deleteSession("chat", { withMemories: true })).turns, 2);

const pair: Twins = (await store.tidy()).pairs[0];
assert.deepEqual([pair.newer.key, pair.older.key], ["new", "old"]);
const findings: Finding[] = await store.check();
assert.ok(findings.some((each) => each.check === "integrity"));
assert.equal((await store.setConfig("recall.limit", 3)).value, 3);
assert.equal((await store.stats()).byType.decision, 1);
assert.equal((await store.delete({ key: "old" })).deleted, 1);
await assert.rejects(store.get({ key: "old" }), failsWith("not_found"));

const exported = await store.export(join(folder, "export.jsonl"));
const copy = await MemoryStore.open({ dbPath: join(folder, "copy.db"), project: "gateway", model: "none" });
assert.equal((await copy.importFile(join(folder, "export.jsonl"))).created, exported.fragments);
assert.equal((await copy.list({ pinned: true }))[0].key, "zh");
assert.equal(projectId("git@github.com:acme/gateway.git"), "github.com/acme/gateway");
await Promise.all([store.close(), copy.close()]);
console.log("ok");
