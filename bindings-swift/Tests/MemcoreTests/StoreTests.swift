import Foundation
import Memcore
import XCTest

final class StoreTests: XCTestCase {
    private func fresh() async throws -> MemoryStore {
        try await MemoryStore.open("\(scratchFolder(self))/store.db", OpenOptions(project: "test", model: "none"))
    }

    func testErrorsAreEnumCasesAndNaNIsRefused() async throws {
        let store = try await fresh()
        do {
            try await store.add(NewFragment("text", weight: .nan))
            XCTFail("NaN was stored")
        } catch MemcoreError.invalidInput(let message) {
            XCTAssert(message.contains("weight"))
        }
        let report = try await store.addMany([NewFragment("bad", key: "k", weight: .nan), NewFragment("good")])
        XCTAssertEqual(report.errors.map(\.key), ["k"])
        XCTAssertEqual(report.created, 1)
        XCTAssertEqual(try projectID("git@github.com:acme/app.git"), "github.com/acme/app")
    }

    func testAnAsyncSequenceIsLoadedAndListedAcrossPages() async throws {
        let store = try await fresh().scoped("other")
        let notes = AsyncStream<NewFragment> { stream in
            (0..<600).forEach { stream.yield(NewFragment("note \($0)")) }
            stream.finish()
        }
        let report = try await store.addMany(notes)
        let listed = try await store.list(order: .oldest).all()
        XCTAssertEqual(report.created, 600)
        XCTAssertEqual(listed.map(\.content), (0..<600).map { "note \($0)" })
        XCTAssertEqual(listed[0].source.surface, "swift")
    }

    func testAStoreOpensOnAServer() async throws {
        let server = try XCTUnwrap(ProcessInfo.processInfo.environment["MEMCORE_TEST_SERVER"])
        let url = "\(server)?schema=swift_\(UInt64.random(in: 0...UInt64.max))"
        let store = try await MemoryStore.open(url, OpenOptions(project: "test", model: "none"))
        try await store.add(NewFragment("Invoices are numbered by year"))
        let found = try await store.search("invoices")
        XCTAssertEqual(found.hits.map(\.fragment.content), ["Invoices are numbered by year"])
    }

    func testExportAndSweepTakeProjects() async throws {
        let store = try await fresh()
        try await store.add(NewFragment("elsewhere", project: "other", expiresAt: Date(timeIntervalSinceNow: 3600)))
        let exported = try await store.export(to: "\(scratchFolder(self))/other.jsonl", projects: ["other"])
        let swept = try await store.sweep(dryRun: true, now: Date(timeIntervalSinceNow: 7200), projects: ["other"])
        XCTAssertEqual(exported.projects, ["other"])
        XCTAssertEqual(swept.archived.map(\.fragment.content), ["elsewhere"])
    }

    func testAJudgeSettlesARewordingAndIsRemembered() async throws {
        let store = try await fresh()
        let reworded = [ReviewFinding("fetch may retry without bound", path: "a.swift")]
        try await store.recordReview(ReviewFinding("The retry loop in fetch has no upper bound", path: "a.swift"), .dismissed)
        let unjudged = try await store.checkFindings(reworded)
        let judged = try await store.checkFindings(reworded) { _, earlier in earlier.verdict == .dismissed }
        let remembered = try await store.checkFindings(reworded)
        XCTAssertEqual((unjudged + judged + remembered).map(\.suppress), [false, true, true])
    }

    func testCancellingATaskStopsAnEndlessLoad() async throws {
        let store = try await fresh()
        let started = expectation(description: "progress")
        started.assertForOverFulfill = false
        let loading = Task { try await store.addMany((0...).lazy.map { NewFragment("note \($0)") }, progress: { _ in started.fulfill() }) }
        await fulfillment(of: [started], timeout: 120)
        loading.cancel()
        guard case .failure(is CancellationError) = await loading.result else { return XCTFail("the load was not cancelled") }
        let stats = try await store.stats()
        XCTAssertGreaterThan(stats.fragments, 0)
    }
}
