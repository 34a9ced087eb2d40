// Remembers a decision in team.db, and finds it by its meaning.
import { MemoryStore } from "memcore";

const store = new MemoryStore({ dbPath: "team.db", project: "github.com/acme/gateway" });
await store.add({ content: "Outbound requests time out after 5 s", type: "decision", key: "pr-812/1" });
const { hits } = await store.search("how long may a request hang?", { limit: 3 });
for (const hit of hits) console.log(hit.score, hit.fragment.content);
