// Written against memcore 0.1.0 and never edited. Its argument is an empty folder.
import Memcore

func expect(_ condition: Bool, line: UInt = #line) {
    precondition(condition, "an expectation failed", line: line)
}

func write(to store: MemoryStore) async throws {
    let note = NewFragment(
        "Outbound requests time out after 5 s", type: .decision, key: "timeout", tags: ["http"],
        metadata: ["pull_request": 812], files: [FileRef("src/http.swift")]
    )
    expect(try await store.add(note).outcome == .created)
    expect(try await store.add(note).outcome == .duplicate)
    do {
        try await store.add("Requests never time out", key: "timeout")
        expect(false)
    } catch let error as MemcoreError {
        expect(error.code == "conflict")
    }

    let report = try await store.addMany([
        NewFragment("The nightly job sends batches of 500 payments", key: "old"),
        NewFragment("The nightly job sends batches of 800 payments", key: "new"),
        NewFragment("订单表不加外键约束", key: "zh"),
        NewFragment("Too heavy", weight: 7),
    ])
    expect(report.created == 3 && report.errors[0].code == "invalid_input")
    let edited = try await store.update(.key("timeout"), Edit(weight: 0.9))
    expect(edited.revision == 2 && edited.fragment.weight == 0.9)
    expect(try await store.pin(.key("zh")).pinned)
}

func recall(from store: MemoryStore) async throws {
    let hits = try await store.search("outbound requests", limit: 3, mode: .keyword, filter: Filter(types: [.decision])).hits
    expect(hits[0].fragment.key == "timeout" && hits[0].explain.similarity == nil)
    expect(try await store.search("外键").hits.count == 1)
    expect(try await store.search("sourdough").hits.isEmpty)

    var listed: [Fragment] = []
    for try await fragment in store.list(Filter(tags: ["http"])) { listed.append(fragment) }
    expect(listed.count == 1 && listed[0].status == .active)
    expect(try await store.get(.id(listed[0].id)).metadata["pull_request"] == JSON.int(812))
    let context = try await store.context("outbound requests", budget: 500)
    expect(context.fragments.compactMap(\.key) == ["zh", "timeout"])
}

func review(with store: MemoryStore) async throws {
    let diff = "--- a/src/http.swift\n+++ b/src/http.swift\n@@ -1 +1 @@\n-old\n+new\n"
    let bearing: Bearing = try await store.forDiff(diff).files[0].memories[0]
    expect(bearing.fragment.key == "timeout" && bearing.by == "path")

    try await store.recordReview(ReviewFinding("Unused import", path: "tests/**"), .dismissed)
    let checked = try await store.checkFindings([
        ReviewFinding("Unused import", path: "tests/a.swift"),
        ReviewFinding("Unused import", path: "src/a.swift"),
    ])
    expect(checked[0].suppress && !checked[1].suppress)
}

func converse(with store: MemoryStore) async throws {
    let messages = [
        Message(role: "user", content: "Why does the proxy log ECONNRESET?"),
        Message(role: "assistant", content: "It is restarting."),
    ]
    expect(try await store.ingest(messages, session: "chat", peer: "ada").turns == 2)
    expect(try await store.searchTurns("ECONNRESET")[0].turn.session == "chat")
    expect(try await store.deleteSession("chat", withMemories: true).turns == 2)
}

func keepUp(_ store: MemoryStore) async throws {
    let pairs: [Twins] = try await store.tidy().pairs
    expect(pairs[0].newer.key == "new" && pairs[0].older.key == "old")
    let findings: [Finding] = try await store.check()
    expect(findings.map(\.check).contains("integrity"))
    expect(try await store.setConfig("recall.limit", 3).value == JSON.int(3))
    expect(try await store.stats().pinned == 1)
    expect(try await store.delete(.key("old")).deleted == 1)
    do {
        _ = try await store.get(.key("old"))
        expect(false)
    } catch MemcoreError.notFound(let message) {
        expect(!message.isEmpty)
    }
}

func run(in folder: String) async throws {
    let options = OpenOptions(project: "gateway", directory: folder, model: "none")
    let store = try await MemoryStore.open("\(folder)/team.db", options)
    try await write(to: store)
    try await recall(from: store)
    try await review(with: store)
    try await converse(with: store)
    try await keepUp(store)

    let exported = try await store.export(to: "\(folder)/export.jsonl")
    let copy = try await MemoryStore.open("\(folder)/copy.db", options)
    expect(try await copy.importFile("\(folder)/export.jsonl").created == exported.fragments)
    expect(try projectID("git@github.com:acme/gateway.git") == "github.com/acme/gateway")
    try await copy.close()
    try await store.close()
}

try await run(in: CommandLine.arguments[1])
print("ok")
