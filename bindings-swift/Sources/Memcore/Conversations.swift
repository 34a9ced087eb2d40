// Conversations: taking them in, reading them, and what they are given.

import Foundation

/// With an id or a time, the same words can be stored twice in a session.
public struct Message: Codable, Equatable, Sendable {
    /// `user` or `assistant`. Messages of `system` and `tool` are passed over.
    public var role: String
    public var content: String
    public var id: String?
    public var at: Date?
    public var peer: String?

    public init(role: String, content: String, id: String? = nil, at: Date? = nil, peer: String? = nil) {
        (self.role, self.content, self.id, self.at, self.peer) = (role, content, id, at, peer)
    }
}

/// One thing said in a conversation, after masking. `role` is `user` or `assistant`.
public struct Turn: Codable, Equatable, Sendable {
    public let id: String
    public let project: String
    public let session: String
    public let peer: String?
    public let role: String
    public let at: Date
    public let text: String
}

/// What taking in messages or transcripts did. `fragments` are the first 1,000 new ones.
public struct Ingested: Codable, Equatable, Sendable {
    public let turns: Int
    public let duplicate: Int
    public let skipped: Int
    public let created: Int
    public let fragments: [Fragment]
    public let pending: Int
    public let files: Int
    public let failed: Int
    public let warnings: [Warning]
}

/// A conversation in short. `text` is ready for a prompt.
public struct Compacted: Codable, Equatable, Sendable {
    public let text: String
    public let fragments: [Fragment]
    public let turns: [Turn]
    public let omitted: Int
    public let warnings: [Warning]
}

public struct SessionInfo: Codable, Equatable, Sendable {
    public let session: String
    public let project: String
    public let opening: String?
    public let turns: Int
    public let pending: Int
    public let startedAt: Date
    public let lastAt: Date
}

/// A memory that a conversation was given, and when.
public struct Given: Codable, Equatable, Sendable {
    public let at: Date
    public let fragment: Fragment
}

public struct Conversation: Codable, Equatable, Sendable {
    public let session: String
    public let project: String
    public let turns: [Turn]
    public let injected: [Given]
    public let fragments: [Fragment]
}

public struct TurnHit: Codable, Equatable, Sendable {
    public let turn: Turn
    public let excerpt: String
}

public struct DeletedSession: Codable, Equatable, Sendable {
    public let session: String
    public let turns: Int
    public let fragments: Int
    public let purged: Bool
    public let remainingIn: [String]
}

extension MemoryStore {
    /// Stores messages as turns, and keeps what is worth remembering.
    @discardableResult
    public func ingest(_ messages: [Message], session: String? = nil, peer: String? = nil) async throws -> Ingested {
        try await call("ingest", ["messages": messages, "session": session, "peer": peer])
    }

    /// As `ingest`, from transcripts of Claude Code and Codex, or folders of them.
    @discardableResult
    public func ingestFiles(_ paths: [String], progress: OnProgress? = nil) async throws -> Ingested {
        try await call("ingest_files", ["paths": paths], progress: progress)
    }

    /// The memories to put into a conversation at its start or for a prompt, none of which it has had before.
    public func inject(_ session: String, prompt: String? = nil, reset: Bool? = nil, maxLength: Int? = nil, peer: String? = nil) async throws -> Context {
        try await call("inject", ["session": session, "prompt": prompt, "reset": reset, "max_length": maxLength, "peer": peer])
    }

    /// A conversation within a token budget: its conclusions and open todos, then its latest turns.
    public func compact(_ session: String, budget: Int? = nil) async throws -> Compacted {
        try await call("compact", ["session": session, "budget": budget])
    }

    public func sessions(allProjects: Bool? = nil) async throws -> [SessionInfo] { try await call("sessions", ["all_projects": allProjects]) }

    /// One conversation: its turns, the memories that it was given, and those that came from it.
    public func session(_ session: String) async throws -> Conversation { try await call("session", ["session": session]) }

    /// The turn that a fragment's `source` names.
    public func turn(_ id: String) async throws -> Turn { try await call("turn", ["id": id]) }

    /// The turns that hold all of these very words.
    public func searchTurns(
        _ query: String, limit: Int? = nil, session: String? = nil, forPeer: String? = nil, allProjects: Bool? = nil
    ) async throws -> [TurnHit] {
        try await call("search_turns", ["query": query, "limit": limit, "session": session, "for_peer": forPeer, "all_projects": allProjects])
    }

    /// Deletes a conversation's turns and summary for good.
    @discardableResult
    public func deleteSession(_ session: String, withMemories: Bool? = nil) async throws -> DeletedSession {
        try await call("delete_session", ["session": session, "with_memories": withMemories])
    }
}
