// JSON values, open sets of words, and conveniences for the generated types.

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

/// A set of words that later versions may add to. Unlike a new case of an enum, a new word breaks no `switch`.
public protocol Word: RawRepresentable, Codable, Hashable, Sendable, ExpressibleByStringLiteral, CustomStringConvertible
where RawValue == String {
    init(rawValue: String)
}

extension Word {
    public init(stringLiteral word: String) { self.init(rawValue: word) }
    public var description: String { rawValue }
}

extension Status {
    /// In a filter: every status.
    public static let all: Self = "all"
}

extension FileRef {
    /// A file, or a span of its lines, to anchor a fragment to.
    public init(_ path: String, lines: ClosedRange<Int>? = nil) {
        self.path = path
        startLine = lines?.lowerBound
        endLine = lines?.upperBound
        fingerprint = nil
        freshness = nil
        movedTo = nil
    }
}

extension Edit {
    /// The fields that an edit can empty.
    public enum Clearable: String, Codable, Sendable { case topic, session, peer, expiresAt = "expires_at" }
}

extension Target: ExpressibleByStringInterpolation {
    /// A string literal is an id, or a unique start or end of one.
    public init(stringLiteral id: String) { self = .id(id) }

    public static func id(_ id: String, projects: [String]? = nil, allProjects: Bool? = nil) -> Self {
        Self(id: id, projects: projects, allProjects: allProjects)
    }

    public static func key(_ key: String, projects: [String]? = nil, allProjects: Bool? = nil) -> Self {
        Self(key: key, projects: projects, allProjects: allProjects)
    }
}
