// swift-tools-version:5.9
import Foundation
import PackageDescription

// scripts/build-swift makes Generated/ on any system, and scripts/build-xcframework the framework on a Mac.
let root = URL(fileURLWithPath: #filePath).deletingLastPathComponent().path
let hasFramework = FileManager.default.fileExists(atPath: "\(root)/Generated/MemcoreFFI.xcframework")
let library = "\(root)/Generated/lib"

let package = Package(
    name: "Memcore",
    platforms: [.macOS(.v13)],
    products: [.library(name: "Memcore", targets: ["Memcore"])],
    targets: [
        hasFramework
            ? .binaryTarget(name: "MemcoreFFI", path: "Generated/MemcoreFFI.xcframework")
            : .systemLibrary(name: "MemcoreFFI", path: "Generated/MemcoreFFI"),
        .target(
            name: "MemcoreNative",
            dependencies: ["MemcoreFFI"],
            path: "Generated/MemcoreNative",
            linkerSettings: hasFramework
                ? [.linkedLibrary("c++"), .linkedFramework("Security"), .linkedFramework("CoreFoundation")]
                : [.linkedLibrary("memcore_swift"), .unsafeFlags(["-L", library, "-Xlinker", "-rpath", "-Xlinker", library])]
        ),
        .target(name: "Memcore", dependencies: ["MemcoreNative"]),
        .executableTarget(name: "Writer", dependencies: ["Memcore"], path: "Tests/Writer"),
        .testTarget(name: "MemcoreTests", dependencies: ["Memcore"]),
    ]
)
