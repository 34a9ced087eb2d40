// Node's part in overhead.py.
import { MemoryStore } from "../bindings-node/dist/index.js";

async function median(call) {
  const times = [];
  for (let number = 0; number < 3000; number++) {
    const start = performance.now();
    await call(number);
    times.push((performance.now() - start) * 1e3);
  }
  return times.slice(1000).toSorted((a, b) => a - b)[1000];
}

const store = new MemoryStore({ dbPath: process.argv[2], project: "bench" });
const search = await median((number) => store.search(`service ${number % 100}`));
const add = await median((number) => store.add(`A new note, number ${number}`));
console.log(JSON.stringify({ search, add }));
