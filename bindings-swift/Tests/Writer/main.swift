// Swift's part in tests/together: `Writer STORE write FIRST END` or `Writer STORE search QUERY`.
import Foundation
import Memcore

let arguments = CommandLine.arguments
let store = try await MemoryStore.open(arguments[1], OpenOptions(project: "shared"))
if arguments[2] == "write" {
    try await store.warmUp()
    FileHandle.standardOutput.write(Data("ready\n".utf8))
    _ = readLine()
    for number in Int(arguments[3])!..<Int(arguments[4])! {
        print(try await store.add("Service \(number) retries on port \(8000 + number)", key: "k\(number)").outcome)
    }
} else {
    for hit in try await store.search(arguments[3], touch: false).hits { print(hit.fragment.id, hit.score) }
}
