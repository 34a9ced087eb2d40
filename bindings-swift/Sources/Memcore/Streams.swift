// Listing and bulk loading, in constant memory.

import Foundation
import MemcoreNative

extension MemoryStore {
    /// The fragments that match, newest first, read a page at a time.
    public func list(_ filter: Filter = .init(), limit: Int? = nil, order: Order? = nil) -> Listing {
        Listing { try native.list(request: Wire.encode([["limit": limit, "order": order] as Arguments, filter])) }
    }

    /// Streams items. A bad one is reported and stops nothing. Run twice, it changes nothing.
    public func addMany<Items: Sequence>(
        _ items: Items, defaults: BulkOptions = .init(), progress: OnProgress? = nil
    ) async throws -> Report where Items.Element == NewFragment {
        var iterator = items.makeIterator()
        return try await load(defaults, progress) { iterator.next() }
    }

    /// If the sequence throws, the items before that are stored.
    public func addMany<Items: AsyncSequence>(
        _ items: Items, defaults: BulkOptions = .init(), progress: OnProgress? = nil
    ) async throws -> Report where Items.Element == NewFragment {
        var iterator = items.makeAsyncIterator()
        return try await load(defaults, progress) { try await iterator.next() }
    }

    private func load(_ defaults: BulkOptions, _ progress: OnProgress?, next: () async throws -> NewFragment?) async throws -> Report {
        let options = try Wire.encode([defaults])
        let cancel = NativeCancel()
        let loader = try await Wire.offThread {
            try native.loader(options: options, cancel: cancel, progress: progress.map(ProgressListener.init))
        }
        let finish = { try await offThread(cancel) { try loader.finish() } }
        while true {
            let item: NewFragment?
            do {
                item = try await next()
            } catch {
                _ = try await finish()
                throw error
            }
            guard let item else { return try Wire.decode(await finish()) }
            if loader.stage(item) { try await offThread(cancel) { try loader.drain() } }
        }
    }
}

extension NativeLoader {
    fileprivate func stage(_ item: NewFragment) -> Bool {
        do {
            return stage(item: try Wire.encode([item]))
        } catch {
            return refuse(key: item.key, reason: error.localizedDescription)
        }
    }
}

public struct Listing: AsyncSequence, Sendable {
    public typealias Element = Fragment

    fileprivate let open: @Sendable () throws -> NativeCursor

    public func makeAsyncIterator() -> Iterator { Iterator(open: open) }

    /// All of it, as an array.
    public func all() async throws -> [Fragment] { try await reduce(into: []) { $0.append($1) } }

    public struct Iterator: AsyncIteratorProtocol {
        fileprivate let open: @Sendable () throws -> NativeCursor
        fileprivate var cursor: NativeCursor?
        fileprivate var page: ArraySlice<Fragment> = []

        public mutating func next() async throws -> Fragment? {
            if page.isEmpty {
                // Copied, because the closure runs on another thread and cannot capture `self`.
                let opened = cursor
                let open = self.open
                (cursor, page) = try await Wire.offThread {
                    let cursor = try opened ?? open()
                    return (cursor, (try Wire.decode(cursor.page()) as [Fragment])[...])
                }
            }
            return page.popFirst()
        }
    }
}
