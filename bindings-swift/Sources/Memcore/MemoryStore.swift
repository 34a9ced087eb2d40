// The store: opening, and the methods that need code of their own. The others are generated, in Operations.swift.

import Foundation
import MemcoreNative

/// The project name for a git URL or a folder, as the command line derives it there.
public func projectID(_ urlOrPath: String) throws -> String {
    try MemcoreError.converting { try nativeProjectId(urlOrPath: urlOrPath) }
}

/// A handle on a store and one project in it.
///
/// A write is on disk when it returns. Cancelling a task stops its wait for the lock or its bulk load.
public struct MemoryStore: Sendable {
    let native: NativeStore
    let hasEmbedder: Bool

    /// Opens the store at `path`, by default the user's own, and creates it if it is missing.
    public static func open(_ path: String? = nil, _ options: OpenOptions = .init()) async throws -> MemoryStore {
        try await connect(path, options, nil)
    }

    /// Opens a store whose model is `external:DIM`, with the function that makes its vectors.
    public static func open(
        _ path: String? = nil, _ options: OpenOptions = .init(), embedder: @escaping Embedder
    ) async throws -> MemoryStore {
        try await connect(path, options, BlockingEmbedder(embedder))
    }

    private static func connect(_ path: String?, _ options: OpenOptions, _ embedder: BlockingEmbedder?) async throws -> MemoryStore {
        let request = try Wire.encode([["path": path] as Arguments, options])
        let native = try await Wire.offThread { try NativeStore(options: request, embedder: embedder) }
        return MemoryStore(native: native, hasEmbedder: embedder != nil)
    }

    public var path: String { native.path() }
    public var project: String? { native.project() }

    /// A cheap handle on another project, sharing this one's connections and model.
    public func scoped(_ project: String) throws -> MemoryStore {
        MemoryStore(native: try MemcoreError.converting { try native.scoped(project: project) }, hasEmbedder: hasEmbedder)
    }

    /// Runs blocking work that may call the embedder.
    func offThread<T>(_ cancel: NativeCancel, _ work: @escaping @Sendable () throws -> T) async throws -> T {
        let queue = hasEmbedder ? BlockingEmbedder.queue(cancelledBy: cancel) : DispatchQueue.global()
        return try await Wire.offThread(cancel, on: queue, work)
    }

    /// Runs an operation whose arguments are the fields of all `parts`, and returns its result as JSON.
    @discardableResult
    func send(_ operation: String, _ parts: [any Encodable], progress: OnProgress? = nil) async throws -> String {
        let request = try Wire.encode(parts)
        let cancel = NativeCancel()
        return try await offThread(cancel) {
            try native.call(operation: operation, request: request, cancel: cancel, progress: progress.map(ProgressListener.init))
        }
    }

    func call<T: Decodable>(_ operation: String, _ parts: [any Encodable], progress: OnProgress? = nil) async throws -> T {
        try Wire.decode(await send(operation, parts, progress: progress))
    }

    /// Stores a text as a fragment, unless it is already there.
    @discardableResult
    public func add(_ content: String, type: FragmentType? = nil, key: String? = nil) async throws -> Added {
        try await add(NewFragment(content, type: type, key: key))
    }

    /// Stores a new revision of a fragment, and keeps the old one in its history.
    ///
    /// - Parameter clearing: The fields to empty, since `nil` in `edit` leaves a field as it is.
    @discardableResult
    public func update(_ target: Target, _ edit: Edit, clearing: Set<Edit.Clearable> = [], root: String? = nil) async throws -> Edited {
        let arguments: Arguments = ["root": root]
        let cleared = Dictionary(uniqueKeysWithValues: clearing.map { ($0.rawValue, JSON.null) })
        return try await call("update", [arguments, target, edit, cleared])
    }

    /// Adds what a file or a folder holds: JSON, CSV, Markdown, an export or another tool's data.
    public func importFile(
        _ path: String, _ options: ImportOptions = .init(), defaults: BulkOptions = .init(), progress: OnProgress? = nil
    ) async throws -> Report {
        let arguments: Arguments = ["path": path]
        return try await call("import_file", [arguments, options, defaults], progress: progress)
    }
}
