// Review memory: verdicts on findings, and the memories that bear on a change.

import Foundation

public enum Verdict: String, Codable, Sendable { case accepted, dismissed, fixed }

public enum Freshness: String, Codable, Sendable { case fresh, moved, changed, gone }

/// Something that a bot is about to say, or has said.
public struct ReviewFinding: Codable, Equatable, Sendable {
    public var finding: String
    public var path: String?
    public var rule: String?
    public var code: String?

    public init(_ finding: String, path: String? = nil, rule: String? = nil, code: String? = nil) {
        (self.finding, self.path, self.rule, self.code) = (finding, path, rule, code)
    }
}

/// A recorded verdict: `accepted`, `dismissed` or `fixed`.
public struct ReviewVerdict: Codable, Equatable, Sendable {
    public let fragment: Fragment
    public let verdict: Verdict
    public let reason: String?
    public let finding: String
}

/// `verdict` stands on the same finding. `related` are on similar ones, which may be other problems.
public struct CheckedFinding: Codable, Equatable, Sendable {
    public let suppress: Bool
    public let regression: Bool
    public let verdict: ReviewVerdict?
    public let related: [ReviewVerdict]
    public let warnings: [Warning]
}

/// A memory that bears on a file, `by` its `path` or by `meaning`.
public struct Bearing: Codable, Equatable, Sendable {
    public let fragment: Fragment
    public let by: String
}

/// `change` is `modified`, `added`, `deleted` or `renamed`.
public struct ChangedFile: Codable, Equatable, Sendable {
    public let path: String
    public let oldPath: String?
    public let change: String
    public let binary: Bool
    public let memories: [Bearing]
}

/// `sampled` says that some hunks were not compared by meaning.
public struct DiffMemories: Codable, Equatable, Sendable {
    public let files: [ChangedFile]
    public let markdown: String
    public let sampled: Bool
    public let omitted: Int
    public let warnings: [Warning]
}

/// `sarif` is the log, as JSON text.
public struct FilteredSarif: Codable, Equatable, Sendable {
    public let sarif: String
    public let results: Int
    public let suppressed: Int
    public let regressions: Int
    public let warnings: [Warning]
}

private struct JudgeQuestion: Decodable {
    let id: String
    let position: Int
    let earlier: ReviewVerdict
}

extension MemoryStore {
    /// Stores what the team made of a finding. Its `path` may be a glob, and `rule` without `code` covers the whole rule.
    @discardableResult
    public func recordReview(
        _ finding: ReviewFinding, _ verdict: Verdict, reason: String? = nil, key: String? = nil, peer: String? = nil,
        ref: String? = nil, at: Date? = nil, expiresAt: Date? = nil, root: String? = nil
    ) async throws -> Added {
        let more: Arguments = ["key": key, "peer": peer, "ref": ref, "at": at, "expires_at": expiresAt, "root": root]
        return try await call("record_review", ["verdict": verdict, "reason": reason], more, finding)
    }

    /// For each finding, its standing verdict and related ones. Similarity never suppresses: the `judge`, else the
    /// configured LLM, says whether a related finding is the same one reworded. Its answers are remembered.
    public func checkFindings(
        _ findings: [ReviewFinding], root: String? = nil, judge: (@Sendable (ReviewFinding, ReviewVerdict) async throws -> Bool?)? = nil
    ) async throws -> [CheckedFinding] {
        guard let judge else { return try await call("check_findings", ["findings": findings, "root": root]) }
        var answers: [[JSON]] = []
        for question in try await call("judge_questions", ["findings": findings, "root": root]) as [JudgeQuestion] {
            answers.append([.string(question.id), try await judge(findings[question.position], question.earlier).map(JSON.bool) ?? .null])
        }
        return try await call("check_findings", ["findings": findings, "answers": answers, "root": root])
    }

    /// The decisions, conventions and verdicts that bear on each file of a unified diff.
    public func forDiff(_ diff: String, budget: Int? = nil, root: String? = nil) async throws -> DiffMemories {
        try await call("for_diff", ["diff": diff, "budget": budget, "root": root])
    }

    /// Marks the dismissed results of a SARIF 2.1.0 log, given as JSON text, with `suppressions`.
    public func filterSarif(_ sarif: String, root: String? = nil) async throws -> FilteredSarif {
        try await call("filter_sarif", ["sarif": sarif, "root": root])
    }

    /// The fragments that are anchored to code, each with its `freshness`, worst first.
    public func stale(root: String? = nil) async throws -> [Fragment] { try await call("stale", ["root": root]) }
}
