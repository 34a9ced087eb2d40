"""The MCP server's tools and their input schemas, as `tools/list` gives them."""

from __future__ import annotations

import json
import subprocess
import threading
from pathlib import Path
from typing import Any

from .facts import Surface
from .sandbox import sandbox

_HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "released", "version": "1"}}
_LIMITS = ("minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems", "pattern")


def read(program: Path) -> Surface:
    return describe(list_tools(program))


def list_tools(program: Path) -> list[dict[str, Any]]:
    pipe = subprocess.PIPE
    with (
        sandbox() as box,
        subprocess.Popen(
            [program, "mcp"], stdin=pipe, stdout=pipe, env=box.environment, cwd=box.folder, text=True
        ) as server,
    ):

        def send(**message: object) -> Any:
            assert server.stdin and server.stdout
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())["result"] if "id" in message else None

        deadline = threading.Timer(60, server.kill)
        deadline.start()
        try:
            send(id=1, method="initialize", params=_HELLO)
            send(method="notifications/initialized")
            return list(send(id=2, method="tools/list")["tools"])
        finally:
            deadline.cancel()


def describe(tools: list[dict[str, Any]]) -> Surface:
    surface = Surface()
    for tool in tools:
        # Clients decide by these hints whether to ask the user first.
        hints = {name: value for name, value in tool.get("annotations", {}).items() if name.endswith("Hint")}
        surface.add(tool["name"], *(f"{name} is {json.dumps(value)}" for name, value in hints.items()))
        _describe_schema(surface, tool["name"], tool["inputSchema"])
    return surface


def _describe_schema(surface: Surface, path: str, schema: dict[str, Any]) -> None:
    types, required = schema.get("type", []), schema.get("required", [])
    surface.add(path, *(f"accepts {each}" for each in ([types] if isinstance(types, str) else types)))
    surface.add(path, *(f"requires {name}" for name in required))
    surface.add(path, *(f"requires {limit} {schema[limit]}" for limit in _LIMITS if limit in schema))
    if "enum" in schema:
        surface.add(path, "requires a listed value", *(f"accepts {json.dumps(each)}" for each in schema["enum"]))
    if "default" in schema:
        surface.add(path, f"defaults to {json.dumps(schema['default'])}")
    if "items" in schema:
        _describe_schema(surface, f"{path}[]", schema["items"])
    for name, inner in schema.get("properties", {}).items():
        _describe_schema(surface, f"{path}.{name}", inner)
        if name not in required:
            surface.add(f"{path}.{name}", "is optional")
