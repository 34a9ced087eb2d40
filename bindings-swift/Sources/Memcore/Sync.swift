// Sync between a person's machines.

/// What came in, and in `pushed` how many of the target's files changed.
public struct Synced: Codable, Equatable, Sendable {
    public let created: Int
    public let updated: Int
    public let deleted: Int
    public let turns: Int
    public let retros: Int
    public let pushed: Int
    public let failed: Int
    public let warnings: [Warning]
}

extension MemoryStore {
    /// Pulls from a folder or a git remote, merges, and pushes: every project that is not excluded, unless some are named.
    @discardableResult
    public func sync(
        _ target: String? = nil, turns: Bool? = nil, allowPublic: Bool? = nil, projects: [String]? = nil, progress: OnProgress? = nil
    ) async throws -> Synced {
        try await call("sync", ["target": target, "turns": turns, "allow_public": allowPublic, "projects": projects], progress: progress)
    }
}
