"""Writes the API reference pages from the declarations of a binding."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable

from . import overrides
from .declarations import Binding, Function, TypeDeclaration, words
from .text import NOTICE, file, join

_PYTHON_INTRODUCTION = """\
# Python reference

Use this page to look up a function, method or type of the `memcore` package. For installing, threads and errors, see
[Python, Node and Swift](bindings.md#python).

```python
import memcore

with memcore.open("team.db", project="github.com/acme/gateway") as store:
    store.add("Outbound requests time out after 5 s", type="decision")
    hits = store.search("how long may a request hang?", limit=3)
```

`**options: Unpack[Filters]` means that each key of `Filters` is a keyword argument. Results are frozen dataclasses,
and a `SearchResult` is also a sequence of its hits. The results, the errors, `Filters` and `Item` can be imported from
`memcore`. The function `project_id(url_or_path)` returns the project name for a git URL or a folder."""

_ASYNC_INTRODUCTION = """\
`AsyncMemoryStore` has every method of `MemoryStore` as a coroutine with the same arguments, except for those below."""

_NODE_INTRODUCTION = """\
# Node reference

Use this page to look up a function, method or type of the `memcore` package. For installing, threads and aborting, see
[Python, Node and Swift](bindings.md#node).

```js
import { MemoryStore } from "memcore";

const store = await MemoryStore.open({ dbPath: "team.db", project: "github.com/acme/gateway" });
await store.add("Outbound requests time out after 5 s", { type: "decision" });
const { hits } = await store.search("how long may a request hang?", { limit: 3 });
await store.close();
```

A call that fails rejects with a `MemcoreError`, whose `code` is an [`ErrorCode`](#type-errorcode). The `Listing` that
`list` returns is both a promise of an array of fragments and an async iterable of them."""


def python_page(binding: Binding) -> str:
    page = _Page(binding, "python")
    blocks = [
        *page.functions("Functions", binding.functions),
        *page.functions("MemoryStore", binding.methods),
        ["## AsyncMemoryStore", "", _ASYNC_INTRODUCTION],
        *page.entries(binding.async_methods, "Async "),
        *page.types(),
    ]
    return _file(_PYTHON_INTRODUCTION, blocks)


def node_page(binding: Binding) -> str:
    page = _Page(binding, "ts")
    blocks = [
        *page.functions("Functions", binding.functions),
        *page.functions("MemoryStore", binding.methods),
        *page.types(),
    ]
    return _file(_NODE_INTRODUCTION, blocks)


def _file(introduction: str, blocks: Iterable[list[str]]) -> str:
    title, *rest = introduction.splitlines()
    return file(join([[title, "", f"<!-- {NOTICE} -->", *rest], *blocks]))


def _markdown(description: str) -> list[str]:
    """A docstring or JSDoc comment, with its parameters as a list."""
    text, _, arguments = description.partition("\nArgs:\n")
    text += "\n" + re.sub(r"^    (\w+):", r"- `\1`:", arguments, flags=re.MULTILINE).replace("\n        ", "\n  ")
    text = re.sub(r"^@param (\w+)", r"- `\1`:", text, flags=re.MULTILINE)
    return text.replace("@deprecated Use", "Deprecated: use").strip().splitlines()


class _Page:
    def __init__(self, binding: Binding, language: str) -> None:
        self._language = language
        self._types = {name: each for name, each in binding.types.items() if name not in overrides.INTERNAL_RESULTS}

    def functions(self, title: str, functions: Iterable[Function]) -> list[list[str]]:
        functions = list(functions)
        links = [f"[`{name}`](#{name.lower()})" for name in sorted({function.name for function in functions})]
        index = [", ".join(links[start : start + 3]) + "," for start in range(0, len(links), 3)]
        index[-1] = index[-1].removesuffix(",")
        return [[f"## {title}"], index, *self.entries(functions)]

    def entries(self, functions: Iterable[Function], prefix: str = "") -> list[list[str]]:
        blocks = []
        for name, group in itertools.groupby(sorted(functions, key=lambda each: each.name), lambda each: each.name):
            overloads = list(group)
            source = "\n".join(overload.signature for overload in overloads)
            blocks.append(self._entry(prefix + name, source, overloads[0].description))
        return blocks

    def types(self) -> list[list[str]]:
        entries = [
            self._entry(self._heading(each), each.source, each.description, name)
            for name, each in sorted(self._types.items())
        ]
        return [["## Types"], *entries]

    @staticmethod
    def _heading(declaration: TypeDeclaration) -> str:
        # The keyword keeps the anchor of the type `Context` apart from that of the method `context`.
        return f"{declaration.keyword} {declaration.name}"

    def _entry(self, heading: str, source: str, description: str, own_name: str = "") -> list[str]:
        code = re.sub(r"#:.*|(?s:/\*.*?\*/)", "", source)
        links = [
            f"[`{name}`](#{self._heading(self._types[name]).lower().replace(' ', '-')})"
            for name in sorted(words(code) & self._types.keys() - {own_name})
        ]
        parts = [
            [f"### {heading}"],
            [f"```{self._language}", source, "```"],
            _markdown(description),
            [f"Types: {', '.join(links)}"] if links else [],
        ]
        return join(parts)
