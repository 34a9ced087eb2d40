// Remembers a decision in team.db, and finds it by its meaning.
import Memcore

let store = try await MemoryStore.open("team.db", OpenOptions(project: "github.com/acme/gateway"))
try await store.add("Outbound requests time out after 5 s", type: .decision, key: "pr-812/1")
for hit in try await store.search("how long may a request hang?", limit: 3).hits {
    print(hit.score, hit.fragment.content)
}
