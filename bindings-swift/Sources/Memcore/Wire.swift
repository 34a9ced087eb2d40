// Converts between Swift's structs and core's JSON, and runs blocking calls off the caller's thread.

import Foundation
import MemcoreNative

/// Named arguments, as one part of a request.
struct Arguments: Encodable, ExpressibleByDictionaryLiteral {
    private let values: [(String, (any Encodable)?)]

    init(dictionaryLiteral values: (String, (any Encodable)?)...) { self.values = values }

    private struct Name: CodingKey {
        let stringValue: String
        var intValue: Int? { nil }
        init(stringValue: String) { self.stringValue = stringValue }
        init?(intValue: Int) { nil }
    }

    func encode(to encoder: Encoder) throws {
        var fields = encoder.container(keyedBy: Name.self)
        for case let (name, value?) in values { try fields.encode(value, forKey: Name(stringValue: name)) }
    }
}

enum Wire {
    private struct Joined: Encodable {
        let parts: [any Encodable]

        func encode(to encoder: Encoder) throws {
            // A call without arguments still has to send an object.
            if parts.isEmpty { try ([:] as Arguments).encode(to: encoder) }
            for part in parts { try part.encode(to: encoder) }
        }
    }

    /// The parts' fields, as one JSON object.
    static func encode(_ parts: [any Encodable]) throws -> String {
        let encoder = JSONEncoder()
        encoder.keyEncodingStrategy = .convertToSnakeCase
        encoder.dateEncodingStrategy = .custom { date, encoder in
            let micros = (date.timeIntervalSince1970 * 1e6).rounded()
            let seconds = (micros / 1e6).rounded(.down)
            let whole = Date(timeIntervalSince1970: seconds).formatted(.iso8601).dropLast()
            var value = encoder.singleValueContainer()
            try value.encode(whole + String(format: ".%06.0fZ", micros - seconds * 1e6))
        }
        do {
            return String(decoding: try encoder.encode(Joined(parts: parts)), as: UTF8.self)
        } catch EncodingError.invalidValue(_, let context) {
            let field = context.codingPath.map(\.stringValue).joined(separator: ".")
            throw MemcoreError.invalidInput("\(field): NaN and infinity cannot be stored; pass a finite number")
        }
    }

    static func decode<T: Decodable>(_ json: String) throws -> T {
        let decoder = JSONDecoder()
        decoder.keyDecodingStrategy = .convertFromSnakeCase
        decoder.dateDecodingStrategy = .custom { decoder in
            // Foundation's own parser stops at milliseconds.
            let parts = try decoder.singleValueContainer().decode(String.self).dropLast().split(separator: ".")
            let fraction = parts.dropFirst().first.flatMap { Double("0.\($0)") } ?? 0
            return try Date("\(parts.first ?? "")Z", strategy: .iso8601) + fraction
        }
        return try decoder.decode(T.self, from: Data(json.utf8))
    }

    /// Runs blocking work on a dispatch queue, since Swift's own threads must not block.
    static func offThread<T>(
        _ cancel: NativeCancel? = nil, on queue: DispatchQueue = .global(), _ work: @escaping @Sendable () throws -> T
    ) async throws -> T {
        try Task.checkCancellation()
        return try await withTaskCancellationHandler {
            do {
                return try await withCheckedThrowingContinuation { continuation in
                    queue.async { continuation.resume(with: Result { try MemcoreError.converting(work) }) }
                }
            } catch MemcoreError.busy where Task.isCancelled {
                throw CancellationError()
            }
        } onCancel: {
            cancel?.cancel()
        }
    }
}

/// Called on the thread that does the work.
public typealias OnProgress = @Sendable (StageProgress) -> Void

final class ProgressListener: NativeProgress {
    private let callback: OnProgress

    init(_ callback: @escaping OnProgress) { self.callback = callback }

    func report(json: String) {
        if let progress: StageProgress = try? Wire.decode(json) { callback(progress) }
    }
}
