// The scenarios that every language runs; see tests/scenarios/README.md.

import Foundation
import XCTest

@testable import Memcore

func scratchFolder(_ test: XCTestCase) throws -> String {
    let folder = FileManager.default.temporaryDirectory.appendingPathComponent(UUID().uuidString)
    try FileManager.default.createDirectory(at: folder, withIntermediateDirectories: true)
    test.addTeardownBlock { try? FileManager.default.removeItem(at: folder) }
    return folder.path
}

private func text(_ json: JSON) throws -> String { String(decoding: try JSONEncoder().encode(json), as: UTF8.self) }

/// A step's arguments, read as whatever types the call asks for.
private struct StepArguments {
    let fields: [String: JSON]

    func whole<T: Decodable>() throws -> T { try Wire.decode(text(.object(fields))) }
    func one<T: Decodable>(_ name: String) throws -> T { try Wire.decode(text(fields[name] ?? .null)) }
}

private func takeStep(_ store: MemoryStore, _ call: String, _ a: StepArguments) async throws -> (any Encodable)? {
    switch call {
    case "add": return try await store.add(a.whole() as NewFragment, root: a.one("root"))
    case "add_many": return try await store.addMany(a.one("items") as [NewFragment], defaults: a.whole())
    case "get": return try await store.get(a.whole(), touch: a.one("touch"))
    case "list": return try await store.list(a.whole(), limit: a.one("limit"), order: a.one("order")).all()
    case "history": return try await store.history(a.whole())
    case "update":
        let cleared = a.fields.filter { $0.value == .null }.keys.compactMap(Edit.Clearable.init)
        return try await store.update(a.whole(), a.whole(), clearing: Set(cleared))
    case "pin": return try await store.pin(a.whole())
    case "unpin": return try await store.unpin(a.whole())
    case "confirm": return try await store.confirm(a.whole())
    case "restore": return try await store.restore(a.whole())
    case "supersede": return try await store.supersede(a.whole(), by: a.one("by"))
    case "done": return try await store.done(a.whole())
    case "delete": return try await store.delete(a.whole() as Target)
    case "delete_where": return try await store.delete(where: a.whole(), dryRun: a.one("dry_run"))
    case "wipe": return try await store.wipe()
    case "search":
        return try await store.search(
            a.one("query"), limit: a.one("limit"), mode: a.one("mode"), vector: a.one("vector"),
            minSimilarity: a.one("min_similarity"), filter: a.whole())
    case "context": return try await store.context(a.one("query"), budget: a.one("budget"), vector: a.one("vector"), filter: a.whole(), card: a.one("card"))
    case "find_to_forget": return try await store.findToForget(a.one("query"))
    case "tidy": return try await store.tidy()
    case "ingest": return try await store.ingest(a.one("messages"), session: a.one("session"), peer: a.one("peer"))
    case "ingest_files": return try await store.ingestFiles(a.one("paths"))
    case "inject": return try await store.inject(a.one("session"), prompt: a.one("prompt"), reset: a.one("reset"), maxLength: a.one("max_length"))
    case "compact": return try await store.compact(a.one("session"), budget: a.one("budget"))
    case "sessions": return try await store.sessions(allProjects: a.one("all_projects"))
    case "session": return try await store.session(a.one("session"))
    case "turn": return try await store.turn(a.one("id"))
    case "turns_around": return try await store.turnsAround(a.one("id"))
    case "search_turns": return try await store.searchTurns(a.one("query"), limit: a.one("limit"), session: a.one("session"))
    case "search_conversations": return try await store.searchConversations(a.one("query"), limit: a.one("limit"))
    case "delete_session": return try await store.deleteSession(a.one("session"), withMemories: a.one("with_memories"))
    case "check": return try await store.check(fix: a.one("fix"))
    case "record_review": return try await store.recordReview(a.whole(), a.one("verdict"), reason: a.one("reason"), ref: a.one("ref"), at: a.one("at"))
    case "check_findings": return try await store.checkFindings(a.one("findings"))
    case "for_diff": return try await store.forDiff(a.one("diff"), budget: a.one("budget"), limit: a.one("limit"), filter: a.whole())
    case "add_example": return try await store.addExample(a.whole(), diff: a.one("diff"), path: a.one("path"), comment: a.one("comment"), ref: a.one("ref"))
    case "feedback": return try await store.feedback(a.whole(), helpful: a.one("helpful"), ref: a.one("ref"))
    case "rejected": return try await store.rejected()
    case "learn_rules": return try await store.learnRules()
    case "filter_sarif": return try await store.filterSarif(a.one("sarif"), drop: a.one("drop"), root: a.one("root"))
    case "stale": return try await store.stale(root: a.one("root"))
    case "sweep": return try await store.sweep(dryRun: a.one("dry_run"), now: a.one("now"))
    case "stats": return try await store.stats()
    case "export": return try await store.export(to: a.one("path"))
    case "import_file": return try await store.importFile(a.one("path"), a.whole())
    case "model": return try await store.model()
    case "warm_up": return try await store.warmUp()
    case "set_model": return try await store.setModel(a.one("name"))
    case "reindex": return try await store.reindex(rebuild: a.one("rebuild"))
    case "embed": return try await store.embed(a.one("texts"))
    case "config": return try await store.config()
    case "get_config": return try await store.getConfig(a.one("name"))
    case "set_config": return try await store.setConfig(a.one("name"), a.one("value"), forProject: a.one("for_project"))
    case "projects": return try await store.projects()
    case "merge_projects": return try await store.mergeProjects(a.one("source"), into: a.one("into"))
    case "mark_used": try await store.markUsed(a.one("ids"))
    case "scrub": return try await store.scrub(a.one("literal"), dryRun: a.one("dry_run"))
    case "peers": return try await store.peers()
    case "resolve_peer": return try await store.resolvePeer(a.one("name"))
    case "alias_peer": try await store.aliasPeer(a.one("alias"), to: a.one("peer"))
    case "unalias_peer": try await store.unaliasPeer(a.one("alias"))
    case "merge_peers": return try await store.mergePeers(a.one("source"), into: a.one("into"))
    case "peer_card": return try await store.peerCard(a.one("peer"), budget: a.one("budget"))
    case "ask": return try await store.ask(a.one("question"), peer: a.one("peer"), depth: a.one("depth"))
    case "reflect": return try await store.reflect(a.one("peer"), force: a.one("force"))
    case "session_for": return try await store.sessionFor(a.one("conversation"), peer: a.one("peer"))
    case "retro": return try await store.retro(a.one("period"), date: a.one("date"), out: a.one("out"), language: a.one("language"))
    case "sync": return try await store.sync(a.one("target"), turns: a.one("turns"))
    case "copy_to": return try await store.copyTo(a.one("target"))
    case "count": return try await store.count()
    case "changes": return try await store.changes(limit: a.one("limit"))
    case "search_many": return try await store.searchMany(a.one("queries"))
    case "mirror": return try await store.mirror(a.one("folder"))
    case "erase_peer": return try await store.erasePeer(a.one("peer"))
    case "upgrade": return try await store.upgrade()
    case "grant": return try await store.grant(a.one("role"), readOnly: a.one("read_only"))
    case "revoke": return try await store.revoke(a.one("role"))
    case "backup": try await store.backup(to: a.one("path"))
    case "recover": return try await store.recover(to: a.one("path"))
    case "unset_config": try await store.unsetConfig(a.one("name"), forProject: a.one("for_project"))
    case "alias_project": try await store.aliasProject(a.one("alias"), to: a.one("project"))
    case "unalias_project": try await store.unaliasProject(a.one("alias"))
    case "exclude_project": try await store.excludeProject(a.one("project"))
    case "include_project": try await store.includeProject(a.one("project"))
    case "close": try await store.close()
    default: XCTFail("Swift has no \(call)")
    }
    return nil
}

/// Swift leaves nil fields out of its JSON, so a missing field reads as null.
private func holds(_ actual: JSON, _ expected: JSON) -> Bool {
    switch (actual, expected) {
    case (.object(let actual), .object(var expected)):
        let isExact = expected.removeValue(forKey: "$exact") != nil
        return (!isExact || actual.keys.allSatisfy(expected.keys.contains)) && expected.allSatisfy { holds(actual[$0] ?? .null, $1) }
    case (.array(let actual), .array(let expected)):
        return actual.count == expected.count && zip(actual, expected).allSatisfy(holds)
    case (.string(let actual), .string(let expected)) where expected != "*":
        return actual.replacingOccurrences(of: ".000000Z", with: "Z") == expected
    default:
        return actual == expected || (expected == "*" && actual != .null)
    }
}

private struct Scenario: Decodable {
    let open: [String: JSON]
    let steps: [JSON]
}

private struct Step: Decodable {
    let call: String
    let args: [String: JSON]
    let expect: JSON?
    let error: String?
    let save: String?
}

final class ScenarioTests: XCTestCase {
    func testTheSharedScenariosHold() async throws {
        let folder = URL(fileURLWithPath: #filePath).appendingPathComponent("../../../../tests/scenarios").standardized
        let files = try FileManager.default.contentsOfDirectory(at: folder, includingPropertiesForKeys: nil).filter { $0.pathExtension == "json" }
        XCTAssertFalse(files.isEmpty)
        for file in files {
            let scenario = try JSONDecoder().decode(Scenario.self, from: Data(contentsOf: file))
            let scratch = try scratchFolder(self)
            let store = try await MemoryStore.open("\(scratch)/store.db", StepArguments(fields: scenario.open).whole())
            var saved = ["\"$folder": "\"\(scratch)"]
            for template in scenario.steps {
                let source = try saved.reduce(text(template)) { $0.replacingOccurrences(of: $1.key, with: $1.value) }
                let step = try JSONDecoder().decode(Step.self, from: Data(source.utf8))
                do {
                    let result = try await takeStep(store, step.call, StepArguments(fields: step.args))
                    let json = try JSONDecoder().decode([String: JSON].self, from: Data(Wire.encode([["result": result] as Arguments]).utf8))["result"] ?? .null
                    XCTAssert(step.error == nil && holds(json, step.expect ?? json), "\(source)\n\(json)")
                    if let name = step.save, let id = (result as? Added)?.id { saved["\"$\(name)\""] = "\"\(id)\"" }
                } catch let error as MemcoreError {
                    XCTAssertEqual(error.code, step.error, "\(source): \(error)")
                }
            }
        }
    }
}
