// Retrospectives of a day, a week, a month, a quarter or a year.

public enum Period: String, Codable, Sendable { case daily, weekly, monthly, quarterly, yearly }

/// `outcome` is `written`, `unchanged`, or `kept` for a file that someone has edited.
public struct RetroFile: Codable, Equatable, Sendable {
    public let path: String
    public let outcome: String
}

/// `rebuilt` counts the days that were new or had changed.
public struct Retrospective: Codable, Equatable, Sendable {
    public let period: Period
    public let name: String
    public let markdown: String
    public let projects: [String]
    public let rebuilt: Int
    public let files: [RetroFile]
    public let warnings: [Warning]
}

extension MemoryStore {
    /// What was done, decided and left open in the period that holds `date`, such as `2026-06-01` or `2026-W23`.
    /// With `out`, it is also written into that folder.
    @discardableResult
    public func retro(
        _ period: Period? = nil, date: String? = nil, out: String? = nil, language: String? = nil, projects: [String]? = nil, allProjects: Bool? = nil
    ) async throws -> Retrospective {
        try await call("retro", ["period": period, "date": date, "out": out, "language": language, "projects": projects, "all_projects": allProjects])
    }
}
