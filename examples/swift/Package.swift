// swift-tools-version:5.9
import PackageDescription

let package = Package(
    name: "Sample",
    platforms: [.macOS(.v13)],
    dependencies: [.package(name: "Memcore", path: "../../bindings-swift")],
    targets: [.executableTarget(name: "Sample", dependencies: [.product(name: "Memcore", package: "Memcore")])]
)
