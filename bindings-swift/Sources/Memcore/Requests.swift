// A nil field takes core's default.

import Foundation

/// `model` counts when the store is created, and `timeout` is the seconds that a write waits for another writer.
public struct OpenOptions: Codable, Equatable, Sendable {
    public var project: String?
    public var directory: String?
    public var requireProject: Bool?
    public var model: String?
    public var create: Bool?
    public var readOnly: Bool?
    public var offline: Bool?
    public var timeout: TimeInterval?
    public var runtime: String?
    public var root: String?

    public init(
        project: String? = nil, directory: String? = nil, requireProject: Bool? = nil, model: String? = nil,
        create: Bool? = nil, readOnly: Bool? = nil, offline: Bool? = nil, timeout: TimeInterval? = nil,
        runtime: String? = nil, root: String? = nil
    ) {
        self.project = project
        self.directory = directory
        self.requireProject = requireProject
        self.model = model
        self.create = create
        self.readOnly = readOnly
        self.offline = offline
        self.timeout = timeout
        self.runtime = runtime
        self.root = root
    }
}

/// A fragment to add.
public struct NewFragment: Codable, Equatable, Sendable {
    public var content: String
    public var type: FragmentType?
    public var key: String?
    public var project: String?
    public var topic: String?
    public var weight: Double?
    public var pinned: Bool?
    public var status: Status?
    public var tags: [String]?
    public var metadata: [String: JSON]?
    public var session: String?
    public var peer: String?
    public var files: [FileRef]?
    public var createdAt: Date?
    public var expiresAt: Date?
    public var vector: [Float]?
    public var embed: Bool?
    public var source: String?
    public var lastUsedAt: Date?
    public var supersedes: String?
    public var onConflict: OnConflict?

    public init(
        _ content: String, type: FragmentType? = nil, key: String? = nil, project: String? = nil,
        topic: String? = nil, weight: Double? = nil, pinned: Bool? = nil, status: Status? = nil,
        tags: [String]? = nil, metadata: [String: JSON]? = nil, session: String? = nil, peer: String? = nil,
        files: [FileRef]? = nil, createdAt: Date? = nil, expiresAt: Date? = nil, vector: [Float]? = nil,
        embed: Bool? = nil, source: String? = nil, lastUsedAt: Date? = nil, supersedes: String? = nil,
        onConflict: OnConflict? = nil
    ) {
        self.content = content
        self.type = type
        self.key = key
        self.project = project
        self.topic = topic
        self.weight = weight
        self.pinned = pinned
        self.status = status
        self.tags = tags
        self.metadata = metadata
        self.session = session
        self.peer = peer
        self.files = files
        self.createdAt = createdAt
        self.expiresAt = expiresAt
        self.vector = vector
        self.embed = embed
        self.source = source
        self.lastUsedAt = lastUsedAt
        self.supersedes = supersedes
        self.onConflict = onConflict
    }
}

/// Changes to a fragment; `project` moves it.
public struct Edit: Codable, Equatable, Sendable {
    public var content: String?
    public var type: FragmentType?
    public var project: String?
    public var topic: String?
    public var weight: Double?
    public var pinned: Bool?
    public var status: Status?
    public var tags: [String]?
    public var metadata: [String: JSON]?
    public var session: String?
    public var peer: String?
    public var files: [FileRef]?
    public var createdAt: Date?
    public var expiresAt: Date?
    public var vector: [Float]?
    public var embed: Bool?
    public var expectedRevision: Int?

    public init(
        content: String? = nil, type: FragmentType? = nil, project: String? = nil, topic: String? = nil,
        weight: Double? = nil, pinned: Bool? = nil, status: Status? = nil, tags: [String]? = nil,
        metadata: [String: JSON]? = nil, session: String? = nil, peer: String? = nil, files: [FileRef]? = nil,
        createdAt: Date? = nil, expiresAt: Date? = nil, vector: [Float]? = nil, embed: Bool? = nil,
        expectedRevision: Int? = nil
    ) {
        self.content = content
        self.type = type
        self.project = project
        self.topic = topic
        self.weight = weight
        self.pinned = pinned
        self.status = status
        self.tags = tags
        self.metadata = metadata
        self.session = session
        self.peer = peer
        self.files = files
        self.createdAt = createdAt
        self.expiresAt = expiresAt
        self.vector = vector
        self.embed = embed
        self.expectedRevision = expectedRevision
    }

    /// The fields that an edit can empty.
    public enum Clearable: String, Codable, Sendable { case topic, session, peer, expiresAt = "expires_at" }
}

/// Narrows a search, context, listing or bulk delete.
public struct Filter: Codable, Equatable, Sendable {
    public var project: String?
    public var projects: [String]?
    public var allProjects: Bool?
    public var includeGlobal: Bool?
    public var types: [FragmentType]?
    public var tags: [String]?
    public var session: String?
    public var peer: String?
    public var topic: String?
    public var keyPrefix: String?
    public var pinned: Bool?
    public var metadata: [String: JSON]?
    public var since: Date?
    public var until: Date?
    public var status: [Status]?
    /// Leaves out what is private to any other peer.
    public var forPeer: String?

    public init(
        project: String? = nil, projects: [String]? = nil, allProjects: Bool? = nil, includeGlobal: Bool? = nil,
        types: [FragmentType]? = nil, tags: [String]? = nil, session: String? = nil, peer: String? = nil,
        topic: String? = nil, keyPrefix: String? = nil, pinned: Bool? = nil, metadata: [String: JSON]? = nil,
        since: Date? = nil, until: Date? = nil, status: [Status]? = nil, forPeer: String? = nil
    ) {
        self.project = project
        self.projects = projects
        self.allProjects = allProjects
        self.includeGlobal = includeGlobal
        self.types = types
        self.tags = tags
        self.session = session
        self.peer = peer
        self.topic = topic
        self.keyPrefix = keyPrefix
        self.pinned = pinned
        self.metadata = metadata
        self.since = since
        self.until = until
        self.forPeer = forPeer
        self.status = status
    }
}

/// What a bulk load gives the items that do not say.
public struct BulkOptions: Codable, Equatable, Sendable {
    public var type: FragmentType?
    public var project: String?
    public var onConflict: OnConflict?
    public var embed: Bool?

    public init(
        type: FragmentType? = nil, project: String? = nil, onConflict: OnConflict? = nil, embed: Bool? = nil
    ) {
        self.type = type
        self.project = project
        self.onConflict = onConflict
        self.embed = embed
    }
}

/// How to read a file. `map` names each field's column.
public struct ImportOptions: Codable, Equatable, Sendable {
    public var format: FileFormat?
    public var map: [String: String]?
    public var ignore: [String]?
    public var encoding: String?
    public var dateOrder: DateOrder?
    public var mapProjects: [String: String]?
    public var dryRun: Bool?

    public init(
        format: FileFormat? = nil, map: [String: String]? = nil, ignore: [String]? = nil, encoding: String? = nil,
        dateOrder: DateOrder? = nil, mapProjects: [String: String]? = nil, dryRun: Bool? = nil
    ) {
        self.format = format
        self.map = map
        self.ignore = ignore
        self.encoding = encoding
        self.dateOrder = dateOrder
        self.mapProjects = mapProjects
        self.dryRun = dryRun
    }
}

/// One fragment. A string literal is an id, or a unique start or end of one.
public struct Target: Codable, Equatable, Sendable, ExpressibleByStringInterpolation {
    public var id: String?
    public var key: String?
    public var projects: [String]?
    public var allProjects: Bool?

    public static func id(_ id: String, projects: [String]? = nil, allProjects: Bool? = nil) -> Self {
        Self(id: id, key: nil, projects: projects, allProjects: allProjects)
    }

    public static func key(_ key: String, projects: [String]? = nil, allProjects: Bool? = nil) -> Self {
        Self(id: nil, key: key, projects: projects, allProjects: allProjects)
    }
}

extension Target {
    public init(stringLiteral id: String) { self = .id(id) }
}
