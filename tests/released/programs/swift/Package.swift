// swift-tools-version:5.9
import PackageDescription

let package = Package(
    name: "Released",
    platforms: [.macOS(.v13)],
    dependencies: [.package(name: "Memcore", path: "../../../../bindings-swift")],
    targets: [.executableTarget(name: "Released", dependencies: [.product(name: "Memcore", package: "Memcore")])]
)
