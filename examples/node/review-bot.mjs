// A review bot for many repositories: `node review-bot.mjs STORE < events.jsonl`.
// When a change is merged it stores the review's conclusions; when one is opened it recalls those that bear on it.
import { createInterface } from "node:readline";
import { MemoryStore, projectId } from "memcore";

// With requireProject, a call that forgot to name its repository fails instead of mixing them up.
const store = await MemoryStore.open({ dbPath: process.argv[2], requireProject: true });
await store.warmUp();

async function remember(memory, { number, conclusions }) {
  // The keys make a redelivered event harmless.
  const items = conclusions.map(({ id, text, path }) => ({ key: `pr-${number}/${id}`, content: text, files: [path], metadata: { number } }));
  const report = await memory.addMany(items, { type: "review", onConflict: "update" });
  for (const note of [...report.errors, ...report.warnings]) console.warn(note.message);
  return [`stored ${report.created} conclusions`];
}

async function recall(memory, { title }) {
  const { hits, warnings } = await memory.search(title, { types: ["review", "decision"], limit: 3 });
  for (const warning of warnings) console.warn(warning.message);
  return hits.length === 0 ? ["nothing on record"] : hits.map(({ fragment }) => `see #${fragment.metadata.number}: ${fragment.content}`);
}

for await (const line of createInterface({ input: process.stdin })) {
  const event = JSON.parse(line);
  const project = projectId(event.repository);
  const comments = await (event.action === "merged" ? remember : recall)(store.scoped(project), event);
  for (const comment of comments) console.log(`${project}#${event.number}: ${comment}`);
}
await store.close();
