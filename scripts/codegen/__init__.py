"""Generates the Python, TypeScript and Swift bindings from `operations.json`, the schema of core's operation table.

`schema` reads that file into the classes of `model`, and `overrides` lists where a binding differs from it.
`python`, `typescript` and `swift` each write one language. `declarations` reads the result back together with the
hand-written files, so that `coverage` can check every method and `reference` can write the API pages.
"""
