import Foundation

/// Something to know about a call that succeeded.
public struct Warning: Codable, Equatable, Sendable {
    public let code: String
    public let message: String
}

/// How a fragment got into the store.
public struct Source: Codable, Equatable, Sendable {
    public let surface: String
    public let turn: String?
}

/// One remembered thing.
public struct Fragment: Codable, Equatable, Sendable, Identifiable {
    public let id: String
    public let type: FragmentType
    public let content: String
    public let project: String
    public let weight: Double
    public let pinned: Bool
    public let status: Status
    public let key: String?
    public let topic: String?
    public let tags: [String]
    public let metadata: [String: JSON]
    public let session: String?
    public let peer: String?
    public let source: Source
    public let files: [FileRef]
    public let revision: Int
    public let createdAt: Date
    public let storedAt: Date
    public let updatedAt: Date
    public let lastUsedAt: Date?
    public let useCount: Int
    public let expiresAt: Date?
    public let idleSince: Date
    public let archivedAt: Date?
    public let supersededBy: String?
    /// The worst of its files', where search, context or review could read its code.
    public let freshness: Freshness?
}

/// What an add did. A skipped one has no id.
public struct Added: Codable, Equatable, Sendable {
    public let id: String?
    public let outcome: Outcome
    public let warnings: [Warning]
}

/// An error or a warning about one item. `position` counts from 0, and `line` from 1.
public struct ItemNote: Codable, Equatable, Sendable {
    public let position: Int
    public let file: String?
    public let line: Int?
    public let key: String?
    public let code: String
    public let message: String
}

/// What a bulk load or an import did.
public struct Report: Codable, Equatable, Sendable {
    public let created: Int
    public let updated: Int
    public let duplicate: Int
    public let skipped: Int
    public let failed: Int
    public let turns: Int
    public let projects: [String]
    public let dryRun: Bool
    /// In a dry run, the first fragments that would be stored.
    public let preview: [Fragment]
    public let errors: [ItemNote]
    public let warnings: [ItemNote]
}

/// `purged` says whether the text is gone from every file; if not, `remainingIn` says what holds it.
public struct Deleted: Codable, Equatable, Sendable {
    public let deleted: Int
    public let ids: [String]
    public let purged: Bool
    public let remainingIn: [String]
}

/// What a score is made of.
public struct Explain: Codable, Equatable, Sendable {
    public let keyword: Double?
    public let coverage: Double?
    public let terms: [String]
    public let similarity: Double?
    public let relevance: Double
    public let boost: Double
    public let survival: Double
    public let rerank: Double?
}

public struct Hit: Codable, Equatable, Sendable {
    public let fragment: Fragment
    public let score: Double
    public let explain: Explain
}

/// The hits, best first. `warnings` says if recall ran on less than it should.
public struct SearchResult: Codable, Equatable, Sendable {
    public let hits: [Hit]
    public let warnings: [Warning]
}

/// What a prompt should hold. `omitted` counts what the budget had no room for.
public struct Context: Codable, Equatable, Sendable {
    public let text: String
    public let fragments: [Fragment]
    public let omitted: Int
    public let warnings: [Warning]
}

public struct Swept: Codable, Equatable, Sendable {
    public let id: String
    public let reason: String
    public let detail: String
    public let survival: Double
    public let fragment: Fragment
}

public struct SweepReport: Codable, Equatable, Sendable {
    public let dryRun: Bool
    public let archived: [Swept]
    public let deleted: [Swept]
    public let turnsDeleted: Int
    public let remainingIn: [String]
    public let warnings: [Warning]
}

/// How much was masked. `purged` says that a search of the files' bytes then found none of it.
public struct Scrubbed: Codable, Equatable, Sendable {
    public let dryRun: Bool
    public let fragments: Int
    public let revisions: Int
    public let turns: Int
    public let deleted: Int
    public let scannedBytes: Int
    public let purged: Bool
    public let remainingIn: [String]
    public let warnings: [Warning]
}

public struct Twins: Codable, Equatable, Sendable {
    public let newer: Fragment
    public let older: Fragment
    public let similarity: Double
    public let reversal: Bool
}

public struct TidyReport: Codable, Equatable, Sendable {
    public let pairs: [Twins]
    public let truncated: Bool
}

public struct Stats: Codable, Equatable, Sendable {
    public let path: String
    public let project: String?
    public let fragments: Int
    public let byType: [String: Int]
    public let byStatus: [String: Int]
    public let pinned: Int
    public let waiting: Int
    public let model: String
    public let bytes: Int
    public let format: Int
    public let purgePending: Bool
}

public struct ExportReport: Codable, Equatable, Sendable {
    public let fragments: Int
    public let revisions: Int
    public let turns: Int
    public let projects: [String]
    public let otherProjects: Int
}

public struct ModelInfo: Codable, Equatable, Sendable {
    public let name: String
    public let width: Int?
    public let ready: Bool
    public let runtime: String?
    public let waiting: Int
    public let changingTo: String?
}

public struct Reindexed: Codable, Equatable, Sendable {
    public let model: String
    public let embedded: Int
    public let waiting: Int
}

public struct Setting: Codable, Equatable, Sendable {
    public let name: String
    public let value: JSON
    public let origin: String
    public let help: String
}

public struct ProjectInfo: Codable, Equatable, Sendable {
    public let name: String
    public let fragments: Int
    public let lastWrite: Date?
    public let aliases: [String]
    public let excluded: Bool
}

/// How far a long call has come. `stage` is `download`, `write`, `embed` or `read`.
public struct StageProgress: Codable, Equatable, Sendable {
    public let stage: String
    public let done: Int
    public let total: Int?
}

/// A fragment after an edit. Its fields can be read directly.
@dynamicMemberLookup
public struct Edited: Codable, Equatable, Sendable {
    public let fragment: Fragment
    public let warnings: [Warning]

    public subscript<T>(dynamicMember field: KeyPath<Fragment, T>) -> T { fragment[keyPath: field] }

    private enum CodingKeys: CodingKey { case warnings }

    public init(from decoder: Decoder) throws {
        fragment = try Fragment(from: decoder)
        warnings = try decoder.container(keyedBy: CodingKeys.self).decode([Warning].self, forKey: .warnings)
    }

    public func encode(to encoder: Encoder) throws {
        try fragment.encode(to: encoder)
        var fields = encoder.container(keyedBy: CodingKeys.self)
        try fields.encode(warnings, forKey: .warnings)
    }
}

/// `status` is `ok`, `warning` or `error`, and `remedy` says what to run.
public struct Finding: Codable, Equatable, Sendable {
    public let check: String
    public let status: String
    public let message: String
    public let remedy: String?
}
