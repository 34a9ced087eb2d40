import Foundation
import Memcore
import XCTest

private let meanings = [["Puppies need walks", "canine exercise"], ["The cache is Redis", "volatile storage"]]

/// Texts with one meaning share an axis. Any other text points somewhere else.
private func toyVector(_ text: String) -> [Float] {
    let shared: [Float] = meanings.map { $0.contains(text) ? 1 : 0 }
    let noise: [Float] = (0..<30).map { (axis: Int) -> Float in Float("\(axis) \(text)".hashValue % 1000) }
    return shared + (shared.contains(1) ? [Float](repeating: 0, count: 30) : noise)
}

private struct Offline: LocalizedError {
    var errorDescription: String? { "the model is offline" }
}

private actor Mendable {
    private var isBroken = true

    func mend() { isBroken = false }

    func embed(_ texts: [String]) throws -> [[Float]] {
        if isBroken { throw Offline() }
        return texts.map(toyVector)
    }
}

final class EmbedderTests: XCTestCase {
    private func fresh(model: String = "external:32", embedder: @escaping Embedder) async throws -> MemoryStore {
        try await MemoryStore.open("\(scratchFolder(self))/store.db", OpenOptions(project: "test", model: model), embedder: embedder)
    }

    func testATextIsFoundByItsMeaning() async throws {
        let store = try await fresh(embedder: { $0.map(toyVector) }).scoped("other")
        try await store.add("Puppies need walks")
        _ = try await store.addMany([NewFragment("The cache is Redis")])
        for texts in meanings {
            let found = try await store.search(texts[1])
            XCTAssertEqual(found.hits.first?.fragment.content, texts[0])
        }
    }

    func testAfterAFailureTheWriteWaitsForReindex() async throws {
        let model = Mendable()
        let store = try await fresh(embedder: { try await model.embed($0) })
        let added = try await store.add("Puppies need walks")
        let before = try await store.stats()
        XCTAssertEqual(added.warnings.map(\.code), ["model_unavailable"])
        XCTAssertEqual(added.warnings.first?.message.contains("the model is offline"), true)
        XCTAssertEqual(before.waiting, 1)

        await model.mend()
        _ = try await store.reindex()
        let after = try await store.stats()
        let found = try await store.search("canine exercise")
        XCTAssertEqual(after.waiting, 0)
        XCTAssertEqual(found.hits.first?.fragment.content, "Puppies need walks")
    }

    func testAnotherModelIsRefused() async throws {
        do {
            _ = try await fresh(model: "none", embedder: { $0.map(toyVector) })
            XCTFail("the store was opened")
        } catch MemcoreError.invalidInput(let message) {
            XCTAssert(message.contains("external:DIM"))
        }
    }

    func testManyCallsAtOnceLeaveThreadsForTheEmbedder() async throws {
        let store = try await fresh(embedder: { $0.map(toyVector) })
        try await withThrowingTaskGroup(of: Void.self) { group in
            for number in 0..<80 {
                group.addTask { _ = try await store.add("note \(number)") }
            }
            try await group.waitForAll()
        }
        let stats = try await store.stats()
        XCTAssertEqual(stats.waiting, 0)
    }

    func testCancellingATaskEndsItsWaitForTheEmbedder() async throws {
        let started = expectation(description: "embedding")
        let store = try await fresh(embedder: { _ in
            started.fulfill()
            try await Task.sleep(nanoseconds: 600_000_000_000)
            return []
        })
        let adding = Task { try await store.add("note") }
        await fulfillment(of: [started], timeout: 120)
        adding.cancel()
        guard case .failure(is CancellationError) = await adding.result else { return XCTFail("the call was not cancelled") }
    }
}
