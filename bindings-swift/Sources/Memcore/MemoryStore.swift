// Each method hands its arguments to core, which holds every default and rule.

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

    /// Opens the store at `path`, by default the user's own, and creates it if it is missing.
    public static func open(_ path: String? = nil, _ options: OpenOptions = .init()) async throws -> MemoryStore {
        let request = try Wire.encode([["path": path] as Arguments, options])
        return MemoryStore(native: try await Wire.offThread { try NativeStore(options: request) })
    }

    public var path: String { native.path() }
    public var project: String? { native.project() }

    /// A cheap handle on another project, sharing this one's connections and model.
    public func scoped(_ project: String) throws -> MemoryStore {
        MemoryStore(native: try MemcoreError.converting { try native.scoped(project: project) })
    }

    @discardableResult
    func send(_ operation: String, _ arguments: Arguments = [:], _ parts: [any Encodable] = [], _ progress: OnProgress? = nil) async throws -> String {
        let (request, cancel) = (try Wire.encode([arguments] + parts), NativeCancel())
        return try await Wire.offThread(cancel) {
            try native.call(operation: operation, request: request, cancel: cancel, progress: progress.map(ProgressListener.init))
        }
    }

    func call<T: Decodable>(_ operation: String, _ arguments: Arguments = [:], _ parts: any Encodable..., progress: OnProgress? = nil) async throws -> T {
        try Wire.decode(await send(operation, arguments, parts, progress))
    }

    /// Stores a fragment, unless it is already there. Adding the same thing twice is safe.
    @discardableResult
    public func add(_ fragment: NewFragment, root: String? = nil) async throws -> Added { try await call("add", ["root": root], fragment) }

    @discardableResult
    public func add(_ content: String, type: FragmentType? = nil, key: String? = nil) async throws -> Added {
        try await add(NewFragment(content, type: type, key: key))
    }

    /// One fragment, or `notFound`. It counts as use unless `touch` is false.
    public func get(_ target: Target, touch: Bool? = nil) async throws -> Fragment { try await call("get", ["touch": touch], target) }

    /// The fragment as it is, its earlier revisions, and what it superseded.
    public func history(_ target: Target) async throws -> [Fragment] { try await call("history", [:], target) }

    /// Makes a new revision.
    @discardableResult
    public func update(_ target: Target, _ edit: Edit, clearing: Set<Edit.Clearable> = [], root: String? = nil) async throws -> Edited {
        try await call("update", ["root": root], target, edit, Dictionary(uniqueKeysWithValues: clearing.map { ($0.rawValue, JSON.null) }))
    }

    /// Keeps a fragment from fading, and puts it first in context.
    @discardableResult
    public func pin(_ target: Target) async throws -> Fragment { try await call("pin", [:], target) }

    @discardableResult
    public func unpin(_ target: Target) async throws -> Fragment { try await call("unpin", [:], target) }

    /// Makes a candidate active.
    @discardableResult
    public func confirm(_ target: Target, root: String? = nil) async throws -> Fragment { try await call("confirm", ["root": root], target) }

    /// Brings back an archived, done or superseded fragment.
    @discardableResult
    public func restore(_ target: Target) async throws -> Fragment { try await call("restore", [:], target) }

    /// Closes a todo.
    @discardableResult
    public func done(_ target: Target) async throws -> Fragment { try await call("done", [:], target) }

    public func markUsed(_ ids: [String]) async throws { try await send("mark_used", ["ids": ids]) }

    /// Removes a fragment, with its history, from every file of the store.
    @discardableResult
    public func delete(_ target: Target) async throws -> Deleted { try await call("delete", [:], target) }

    /// Deletes what `list` gives for the same filter.
    @discardableResult
    public func delete(where filter: Filter, dryRun: Bool? = nil) async throws -> Deleted {
        try await call("delete_where", ["dry_run": dryRun], filter)
    }

    /// Deletes everything in this project.
    @discardableResult
    public func wipe() async throws -> Deleted { try await call("wipe") }

    /// The best fragments for a query, by keywords and by meaning. An unrelated query gets none.
    public func search(
        _ query: String? = nil, limit: Int? = nil, mode: Mode? = nil, vector: [Float]? = nil, minSimilarity: Double? = nil,
        rerank: Bool? = nil, touch: Bool? = nil, filter: Filter = .init(), root: String? = nil
    ) async throws -> SearchResult {
        let ranking: Arguments = ["mode": mode, "min_similarity": minSimilarity, "rerank": rerank, "root": root]
        return try await call("search", ["query": query, "limit": limit, "vector": vector, "touch": touch], ranking, filter)
    }

    /// What a prompt should hold, within `budget` tokens: pinned fragments, then the most relevant.
    public func context(
        _ query: String? = nil, budget: Int? = nil, vector: [Float]? = nil, touch: Bool? = nil, filter: Filter = .init(),
        card: Bool? = nil, root: String? = nil
    ) async throws -> Context {
        try await call("context", ["query": query, "budget": budget, "vector": vector, "touch": touch, "card": card, "root": root], filter)
    }

    /// What a request to forget `query` most likely means, to confirm before deleting.
    public func findToForget(_ query: String, limit: Int? = nil) async throws -> SearchResult {
        try await call("find_to_forget", ["query": query, "limit": limit])
    }

    /// Pairs of near twins, of which one may be out of date. Nothing is changed.
    public func tidy(limit: Int? = nil) async throws -> TidyReport { try await call("tidy", ["limit": limit]) }

    /// Archives what has expired or faded, and deletes what has been archived for the grace period.
    @discardableResult
    public func sweep(dryRun: Bool? = nil, now: Date? = nil, allProjects: Bool? = nil) async throws -> SweepReport {
        try await call("sweep", ["dry_run": dryRun, "now": now, "all_projects": allProjects])
    }

    public func stats(allProjects: Bool? = nil) async throws -> Stats { try await call("stats", ["all_projects": allProjects]) }

    /// Applies today's privacy rules, and masks the literal, in all that is stored in every project.
    @discardableResult
    public func scrub(_ literal: String? = nil, dryRun: Bool? = nil, progress: OnProgress? = nil) async throws -> Scrubbed {
        try await call("scrub", ["literal": literal, "dry_run": dryRun], progress: progress)
    }

    /// Writes this project, with history, vectors and settings, in a form that `importFile` reads back.
    @discardableResult
    public func export(to path: String, format: FileFormat? = nil, allProjects: Bool? = nil) async throws -> ExportReport {
        try await call("export", ["path": path, "format": format, "all_projects": allProjects])
    }

    /// Adds the rows of a JSON, JSON Lines or CSV file.
    public func importFile(
        _ path: String, _ options: ImportOptions = .init(), defaults: BulkOptions = .init(), progress: OnProgress? = nil
    ) async throws -> Report {
        try await call("import_file", ["path": path], options, defaults, progress: progress)
    }

    /// Copies the whole store to a new file, while others go on writing.
    public func backup(to path: String) async throws { try await send("backup", ["path": path]) }

    public func model() async throws -> ModelInfo { try await call("model") }

    /// Fetches and loads the model now, so that no later call waits for it.
    @discardableResult
    public func warmUp(progress: OnProgress? = nil) async throws -> ModelInfo { try await call("warm_up", progress: progress) }

    /// Changes the model and re-embeds every project. Search goes on meanwhile.
    @discardableResult
    public func setModel(_ name: String, progress: OnProgress? = nil) async throws -> Reindexed {
        try await call("set_model", ["name": name], progress: progress)
    }

    /// Fills in missing vectors. `rebuild` also builds the search index anew.
    @discardableResult
    public func reindex(rebuild: Bool? = nil, progress: OnProgress? = nil) async throws -> Reindexed {
        try await call("reindex", ["rebuild": rebuild], progress: progress)
    }

    /// The store's part of `memcore doctor`.
    public func check(fix: Bool? = nil) async throws -> [Finding] { try await call("check", ["fix": fix]) }

    /// The unit vector that the store's model gives each text.
    public func embed(_ texts: [String]) async throws -> [[Float]] { try await call("embed", ["texts": texts]) }

    /// Every setting, with the value in force for this project.
    public func config() async throws -> [Setting] { try await call("config") }

    public func getConfig(_ name: String) async throws -> Setting { try await call("get_config", ["name": name]) }

    /// Sets a value for every project, or with `forProject` for this one.
    @discardableResult
    public func setConfig(_ name: String, _ value: JSON, forProject: Bool? = nil) async throws -> Setting {
        try await call("set_config", ["name": name, "value": value, "for_project": forProject])
    }

    public func unsetConfig(_ name: String, forProject: Bool? = nil) async throws {
        try await send("unset_config", ["name": name, "for_project": forProject])
    }

    public func projects() async throws -> [ProjectInfo] { try await call("projects") }

    public func aliasProject(_ alias: String, to project: String) async throws {
        try await send("alias_project", ["alias": alias, "project": project])
    }

    public func unaliasProject(_ alias: String) async throws { try await send("unalias_project", ["alias": alias]) }

    /// Moves all of `source` into another project, and returns how many fragments it had.
    @discardableResult
    public func mergeProjects(_ source: String, into: String) async throws -> Int {
        try await call("merge_projects", ["source": source, "into": into])
    }

    /// Gives a project, and all below its name, no context.
    public func excludeProject(_ project: String) async throws { try await send("exclude_project", ["project": project]) }

    public func includeProject(_ project: String) async throws { try await send("include_project", ["project": project]) }

    /// Closes the store, for its scoped handles too. On a scoped handle it leaves the store open.
    public func close() async throws { try await send("close") }
}
