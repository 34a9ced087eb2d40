import Foundation

/// Any JSON value, written as a Swift literal.
public enum JSON: Codable, Equatable, Sendable {
    case null
    case bool(Bool)
    case int(Int)
    case double(Double)
    case string(String)
    case array([JSON])
    case object([String: JSON])

    public init(from decoder: Decoder) throws {
        let value = try decoder.singleValueContainer()
        if value.decodeNil() {
            self = .null
        } else if let text = try? value.decode(String.self) {
            self = .string(text)
        } else if let flag = try? value.decode(Bool.self) {
            self = .bool(flag)
        } else if let number = try? value.decode(Int.self) {
            self = .int(number)
        } else if let number = try? value.decode(Double.self) {
            self = .double(number)
        } else if let items = try? value.decode([JSON].self) {
            self = .array(items)
        } else {
            self = .object(try value.decode([String: JSON].self))
        }
    }

    public func encode(to encoder: Encoder) throws {
        var value = encoder.singleValueContainer()
        switch self {
        case .null: try value.encodeNil()
        case .bool(let flag): try value.encode(flag)
        case .int(let number): try value.encode(number)
        case .double(let number): try value.encode(number)
        case .string(let text): try value.encode(text)
        case .array(let items): try value.encode(items)
        case .object(let fields): try value.encode(fields)
        }
    }
}

extension JSON: ExpressibleByBooleanLiteral, ExpressibleByIntegerLiteral, ExpressibleByFloatLiteral,
    ExpressibleByStringInterpolation, ExpressibleByArrayLiteral, ExpressibleByDictionaryLiteral
{
    public init(booleanLiteral flag: Bool) { self = .bool(flag) }
    public init(integerLiteral number: Int) { self = .int(number) }
    public init(floatLiteral number: Double) { self = .double(number) }
    public init(stringLiteral text: String) { self = .string(text) }
    public init(arrayLiteral items: JSON...) { self = .array(items) }
    public init(dictionaryLiteral fields: (String, JSON)...) { self = .object(Dictionary(fields) { $1 }) }
}

/// A set of words that may grow, so that a new one breaks no `switch`.
public protocol Word: RawRepresentable, Codable, Hashable, Sendable, ExpressibleByStringLiteral, CustomStringConvertible
where RawValue == String {
    init(rawValue: String)
}

extension Word {
    public init(stringLiteral word: String) { self.init(rawValue: word) }
    public var description: String { rawValue }
}

/// A built-in type, or one declared in the settings.
public struct FragmentType: Word {
    public let rawValue: String
    public init(rawValue: String) { self.rawValue = rawValue }

    public static let insight: Self = "insight"
    public static let decision: Self = "decision"
    public static let code: Self = "code"
    public static let todo: Self = "todo"
    public static let toolProbability: Self = "tool_probability"
    public static let sessionSummary: Self = "session_summary"
    public static let review: Self = "review"
}

public struct Status: Word {
    public let rawValue: String
    public init(rawValue: String) { self.rawValue = rawValue }

    public static let active: Self = "active"
    public static let candidate: Self = "candidate"
    public static let done: Self = "done"
    public static let superseded: Self = "superseded"
    public static let archived: Self = "archived"
    /// In a filter: every status.
    public static let all: Self = "all"
}

public struct Outcome: Word {
    public let rawValue: String
    public init(rawValue: String) { self.rawValue = rawValue }

    public static let created: Self = "created"
    public static let updated: Self = "updated"
    public static let duplicate: Self = "duplicate"
    public static let skipped: Self = "skipped"
}

/// What to do when a key comes again with other values.
public enum OnConflict: String, Codable, Sendable { case error, update, keep }
public enum Mode: String, Codable, Sendable { case hybrid, keyword, vector }
public enum Order: String, Codable, Sendable { case newest, oldest, survival }
public enum FileFormat: String, Codable, Sendable { case json, jsonl, csv, markdown }
/// How to read a date such as 03/04/2026.
public enum DateOrder: String, Codable, Sendable { case dmy, mdy, ymd }

/// A path with an optional span of lines.
public struct FileRef: Codable, Equatable, Sendable {
    public let path: String
    public let startLine: Int?
    public let endLine: Int?
    /// Of the text, if that could be read when the fragment was written.
    public let fingerprint: String?
    public let freshness: Freshness?
    public let movedTo: String?

    public init(_ path: String, lines: ClosedRange<Int>? = nil) {
        (self.path, startLine, endLine) = (path, lines?.lowerBound, lines?.upperBound)
        (fingerprint, freshness, movedTo) = (nil, nil, nil)
    }
}
