// Peers: who they are, what is known of them, and cited answers.

import Foundation

public struct PeerInfo: Codable, Equatable, Sendable {
    public let peer: String
    public let aliases: [String]
    public let agent: Bool
    public let `default`: Bool
    public let fragments: Int
    public let turns: Int
    public let lastAt: Date?
}

public struct MergedPeers: Codable, Equatable, Sendable {
    public let peer: String
    public let fragments: Int
    public let turns: Int
}

/// A stored text that a statement may rest on. `kind` is `fragment` or `turn`.
public struct Evidence: Codable, Equatable, Sendable {
    public let id: String
    public let kind: String
    public let text: String
    public let at: Date
    public let peer: String?
}

/// A statement with the ids that it rests on.
public struct Claim: Codable, Equatable, Sendable {
    public let text: String
    public let citations: [String]
}

/// `text` has the LLM's cited statements, or without one the evidence. `dropped` counts those that did not check out.
public struct Answer: Codable, Equatable, Sendable {
    public let text: String
    public let known: Bool
    public let statements: [Claim]
    public let evidence: [Evidence]
    public let passes: Int
    public let dropped: Int
    public let warnings: [Warning]
}

/// New candidates. `ran` is false if reflection is off, or not due.
public struct Reflection: Codable, Equatable, Sendable {
    public let peer: String
    public let ran: Bool
    public let conclusions: [Fragment]
    public let contradictions: [Fragment]
    public let dropped: Int
    public let warnings: [Warning]
}

extension MemoryStore {
    public func peers(allProjects: Bool? = nil) async throws -> [PeerInfo] { try await call("peers", ["all_projects": allProjects]) }

    /// The peer who speaks under a channel's name for them, or under none.
    public func resolvePeer(_ name: String? = nil) async throws -> String? { try await call("resolve_peer", ["name": name]) }

    public func aliasPeer(_ alias: String, to peer: String) async throws { try await send("alias_peer", ["alias": alias, "peer": peer]) }

    public func unaliasPeer(_ alias: String) async throws { try await send("unalias_peer", ["alias": alias]) }

    /// Gives all of one peer's fragments, turns and aliases, in every project, to another.
    @discardableResult
    public func mergePeers(_ source: String, into: String) async throws -> MergedPeers { try await call("merge_peers", ["source": source, "into": into]) }

    /// A peer's stable facts and preferences, within a token budget.
    public func peerCard(_ peer: String? = nil, budget: Int? = nil) async throws -> Context { try await call("peer_card", ["peer": peer, "budget": budget]) }

    /// Answers from what is stored: with the configured LLM in cited statements, and otherwise with the evidence.
    public func ask(_ question: String, peer: String? = nil, depth: Int? = nil) async throws -> Answer {
        try await call("ask", ["question": question, "peer": peer, "depth": depth])
    }

    /// Derives conclusions and flags contradictions, as candidates, if that is due or forced.
    @discardableResult
    public func reflect(_ peer: String? = nil, force: Bool? = nil) async throws -> Reflection { try await call("reflect", ["peer": peer, "force": force]) }

    /// The session in which `ingest` stores a conversation, by `session.strategy`.
    public func sessionFor(_ conversation: String, peer: String? = nil) async throws -> String {
        try await call("session_for", ["conversation": conversation, "peer": peer])
    }
}
