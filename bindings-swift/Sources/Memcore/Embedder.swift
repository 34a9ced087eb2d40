// Makes the caller's async embedder one that core can call and wait for.

import Foundation
import MemcoreNative

/// Returns one vector for each text. It must not wait for a call to its own store.
public typealias Embedder = @Sendable ([String]) async throws -> [[Float]]

final class BlockingEmbedder: NativeEmbedder {
    /// The semaphore orders the one write before the one read.
    private final class Answer: @unchecked Sendable {
        let ready = DispatchSemaphore(value: 0)
        var vectors: [[Float]] = []
        var failure: String?
    }

    private static let cancelKey = DispatchSpecificKey<NativeCancel>()

    private let embedder: Embedder

    init(_ embedder: @escaping Embedder) { self.embedder = embedder }

    /// A queue for one call. On the global queue, waiting calls could take every thread that the embedder's task needs.
    static func queue(cancelledBy cancel: NativeCancel) -> DispatchQueue {
        let queue = DispatchQueue(label: "memcore")
        queue.setSpecific(key: cancelKey, value: cancel)
        return queue
    }

    func embed(texts: [String]) throws -> [[Float]] {
        let answer = Answer()
        let task = Task.detached { [embedder] in
            do {
                answer.vectors = try await embedder(texts)
            } catch {
                answer.failure = (error as? LocalizedError)?.errorDescription ?? String(describing: error)
            }
            answer.ready.signal()
        }
        let cancel = DispatchQueue.getSpecific(key: Self.cancelKey)
        while answer.ready.wait(timeout: .now() + .milliseconds(50)) == .timedOut {
            if cancel?.isCancelled() == true {
                task.cancel()
                throw NativeError.Failed(code: "busy", reason: "the call was cancelled")
            }
        }
        if let failure = answer.failure { throw NativeError.Failed(code: "model", reason: failure) }
        return answer.vectors
    }
}
