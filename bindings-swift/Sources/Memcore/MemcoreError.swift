import Foundation
import MemcoreNative

/// Any failure of memcore, with a message that says what to do. A cancelled call throws `CancellationError` instead.
public enum MemcoreError: Error, Equatable, LocalizedError {
    case invalidInput(String)
    case notFound(String)
    case conflict(String)
    case busy(String)
    case corrupt(String)
    case newerSchema(String)
    case model(String)
    case io(String)
    case `internal`(String)

    /// The same in every language, such as `"not_found"`.
    public var code: String { parts.code }

    public var errorDescription: String? { parts.message }

    private var parts: (code: String, message: String) {
        switch self {
        case .invalidInput(let message): ("invalid_input", message)
        case .notFound(let message): ("not_found", message)
        case .conflict(let message): ("conflict", message)
        case .busy(let message): ("busy", message)
        case .corrupt(let message): ("corrupt", message)
        case .newerSchema(let message): ("newer_schema", message)
        case .model(let message): ("model", message)
        case .io(let message): ("io", message)
        case .internal(let message): ("internal", message)
        }
    }

    /// The one place where core's errors become Swift's.
    static func converting<T>(_ work: () throws -> T) throws -> T {
        do {
            return try work()
        } catch NativeError.Failed(let code, let reason) {
            let kinds = [invalidInput, notFound, conflict, busy, corrupt, newerSchema, model, io].map { $0(reason) }
            throw kinds.first { $0.code == code } ?? .internal(reason)
        }
    }
}
