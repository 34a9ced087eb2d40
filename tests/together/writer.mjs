// Node's part in test_one_file.py: `STORE write FIRST END` or `STORE search QUERY`.
import { readFileSync } from "node:fs";
import { MemoryStore } from "../../bindings-node/dist/index.js";

const [dbPath, job, first, end] = process.argv.slice(2);
const store = new MemoryStore({ dbPath, project: "shared" });
if (job === "write") {
  await store.warmUp();
  console.log("ready");
  readFileSync(0);
  for (let number = Number(first); number < Number(end); number++) {
    console.log((await store.add(`Service ${number} retries on port ${8000 + number}`, { key: `k${number}` })).outcome);
  }
} else {
  for (const hit of (await store.search(first, { touch: false })).hits) console.log(hit.fragment.id, hit.score);
}
