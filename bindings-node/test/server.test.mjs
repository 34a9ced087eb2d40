import assert from "node:assert/strict";
import test from "node:test";
import { MemoryStore } from "memcore";
import { serverUrl } from "./support.mjs";

test("a URL opens a store on a server, and path leaves out the password", async (context) => {
  const url = new URL(serverUrl());
  url.password ||= "not-for-logs";
  const store = await MemoryStore.open({ dbPath: url.href, project: "test", model: "none" });
  context.after(() => store.close());
  const { id } = await store.add("Invoices are numbered by year");
  assert.deepEqual((await store.search("invoices")).hits.map((hit) => hit.fragment.id), [id]);
  const shown = new URL(store.path);
  assert.deepEqual([shown.host, shown.password, store.path.includes(url.password)], [url.host, "", false]);
});
