// The review methods that take a whole finding or a callback.

import Foundation

extension MemoryStore {
    /// Stores what the team made of a finding. Its `path` may be a glob, and `rule` without `code` covers the whole rule.
    @discardableResult
    public func recordReview(
        _ finding: ReviewFinding, _ verdict: Verdict, reason: String? = nil, key: String? = nil, peer: String? = nil,
        ref: String? = nil, at: Date? = nil, expiresAt: Date? = nil, root: String? = nil, project: String? = nil
    ) async throws -> Added {
        let arguments: Arguments = [
            "verdict": verdict, "reason": reason, "key": key, "peer": peer, "ref": ref, "at": at,
            "expires_at": expiresAt, "root": root, "project": project,
        ]
        return try await call("record_review", [arguments, finding])
    }

    /// For each finding, the current verdict on it, and verdicts on related findings.
    ///
    /// Similarity alone never suppresses a finding. The `judge`, or else the configured LLM, says whether a related
    /// finding is the same one reworded. Its answers are remembered.
    public func checkFindings(
        _ findings: [ReviewFinding], root: String? = nil, project: String? = nil,
        judge: (@Sendable (ReviewFinding, ReviewVerdict) async throws -> Bool?)? = nil
    ) async throws -> [CheckedFinding] {
        let arguments: Arguments = ["findings": findings, "root": root, "project": project]
        guard let judge else { return try await call("check_findings", [arguments]) }
        let questions: [JudgeQuestion] = try await call("judge_questions", [arguments])
        var answers: [[JSON]] = []
        for question in questions {
            let isSame = try await judge(findings[question.position], question.earlier)
            answers.append([.string(question.id), isSame.map(JSON.bool) ?? .null])
        }
        return try await call("check_findings", [arguments, ["answers": answers] as Arguments])
    }

    /// As `forDiff(_:budget:limit:filter:root:)`, for a filter that only names the project.
    public func forDiff(
        _ diff: String, budget: Int? = nil, root: String? = nil, project: String?
    ) async throws -> DiffMemories {
        try await forDiff(diff, budget: budget, filter: Filter(project: project), root: root)
    }
}
