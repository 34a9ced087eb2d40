import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { MemoryStore } from "memcore";

export function scratch(context) {
  const folder = mkdtempSync(join(tmpdir(), "memcore-"));
  context.after(() => rmSync(folder, { recursive: true }));
  return folder;
}

export function fresh(context, model = "none") {
  return MemoryStore.open({ dbPath: join(scratch(context), "store.db"), project: "test", model });
}

/** The URL of a new store on the server that `scripts/test` starts. */
export function serverUrl() {
  assert.ok(process.env.MEMCORE_TEST_SERVER, "set MEMCORE_TEST_SERVER to the URL that scripts/scratch-postgres prints");
  return `${process.env.MEMCORE_TEST_SERVER}?schema=node_${randomBytes(8).toString("hex")}`;
}

/** Has another process take the write lock. Returns a function that releases it. */
export async function holdLock(store) {
  const program = "import sqlite3, sys; c = sqlite3.connect(sys.argv[1]); c.execute('begin immediate'); print(flush=True); sys.stdin.read()";
  const holder = spawn("python3", ["-c", program, store.path]);
  await once(holder.stdout, "data");
  return () => once(holder.stdin.end() && holder, "exit");
}
