"""Runs the generator on changed copies of `operations.json`. Nothing in the checkout is written."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import pytest

from . import python, swift, typescript
from .model import GeneratorError
from .outputs import ROOT, SCHEMA, generate, stale

NODE_PACKAGE = Path(os.environ.get("MEMCORE_TEST_NODE_PACKAGE", ROOT / "bindings-node"))
TEXT = {"type": "string"}


def struct(description: str, required: list[str], **properties: object) -> dict[str, object]:
    return {"type": "object", "description": description, "properties": properties, "required": required}


def list_of(reference: str) -> dict[str, object]:
    return {"type": "array", "items": {"$ref": reference}}


def map_of(values: object) -> dict[str, object]:
    return {"type": "object", "additionalProperties": values}


@pytest.fixture
def table() -> Any:
    return json.loads(SCHEMA.read_text(encoding="utf-8"))


@pytest.fixture
def checkout(table: Any, tmp_path: Path) -> Path:
    """A copy of the bindings, generated from a table with one more operation and no override for it."""
    table["operations"]["plan_reminders"] = {
        "description": "Plans the reminders of a topic.",
        "arguments": [{"name": "topic", "required": True, "is_path": False, "schema": TEXT}],
        "groups": [{"$ref": "#/requests/PlanRequest"}],
        "result": {"$ref": "#/results/Plan"},
        "scoped": True,
    }
    urgency = {"type": "string", "enum": ["low", "very_high"], "x-open": True}
    table["requests"].update(
        Urgency=urgency,
        PlanRequest=struct(
            "What to plan.",
            [],
            not_before={"anyOf": [{"$ref": "#/requests/When"}, {"type": "null"}], "description": "The earliest time."},
            urgency={"anyOf": [{"$ref": "#/requests/Urgency"}, {"type": "null"}]},
            dry_run={"type": "boolean", "default": False},
            recipients=list_of("#/requests/Recipient"),
        ),
        Recipient=struct("Who is reminded.", ["peer_name"], peer_name=TEXT, labels=map_of(TEXT)),
    )
    time = {"$ref": "#/results/Timestamp"}
    table["results"].update(
        Urgency=urgency,
        # A guess by name would take `looked_at` for a time, and would miss `due` and `by_peer`.
        Reminder=struct("One reminder.", ["due", "looked_at"], due=time, looked_at=TEXT),
        Plan=struct(
            "The planned reminders.",
            ["reminders", "by_peer", "urgency"],
            reminders=list_of("#/results/Reminder"),
            by_peer=map_of(time),
            urgency={"$ref": "#/results/Urgency"},
        ),
    )
    for folder in (python.FOLDER, typescript.FOLDER, swift.FOLDER):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__", "*.so"))
    (tmp_path / "docs").mkdir()
    for path, text in generate(table, tmp_path).items():
        (tmp_path / path).write_text(text, encoding="utf-8")
    return tmp_path


def run(folder: Path, *command: str | Path) -> str:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


PYTHON_PROGRAM = """
import asyncio
import sys
from datetime import datetime
from unittest.mock import MagicMock

native = sys.modules["memcore._native"] = MagicMock()
import memcore

store = memcore.open()
plan = store.plan_reminders("billing", urgency="very_high", recipients=[{"peer_name": "ana"}], project="app")
request = {"topic": "billing", "not_before": None, "urgency": "very_high", "dry_run": False, "project": "app"}
native.Store().call.assert_called_once_with("plan_reminders", {**request, "recipients": [{"peer_name": "ana"}]})
plan = asyncio.run(memcore.AsyncMemoryStore(store).plan_reminders("billing"))
assert memcore.AsyncMemoryStore.plan_reminders.__doc__


def checked_by_mypy(plan: memcore.Plan) -> datetime:
    store.plan_reminders("billing", urgency="urgent")  # type: ignore[arg-type]
    store.plan_reminders("billing", dryrun=True)  # type: ignore[call-arg]
    store.close(project="app")  # type: ignore[call-arg]
    return plan.reminders[0].due
"""


def test_a_new_operation_is_a_typed_python_method(checkout: Path) -> None:
    folder = (checkout / python.FOLDER).parent
    (folder / "program.py").write_text(PYTHON_PROGRAM)
    run(folder, sys.executable, "program.py")
    run(folder, sys.executable, "-m", "mypy", "--strict", "program.py")
    for command in (["check"], ["format", "--diff"]):
        run(folder, sys.executable, "-m", "ruff", *command, "--config", ROOT / "ruff.toml", "memcore")


TYPESCRIPT_PROGRAM = """
import assert from "node:assert/strict";
import { Operations } from "./operations";
import { RESULTS } from "./shapes";
import { decode, encode } from "./wire";

const time = "2026-06-01T00:00:00Z";

class Stub extends Operations {
  protected async invoke<T>(operation: string, fields: object, options?: object): Promise<T> {
    const [request] = encode(operation, { ...fields, ...options });
    const recipients = [{ peer_name: "ana", labels: { ownKey: "x" } }];
    assert.deepEqual(JSON.parse(request), { topic: "billing", dry_run: true, recipients });
    const result = { reminders: [{ due: time, looked_at: "the log" }], by_peer: { ana_b: time }, urgency: "low" };
    return decode<T>(JSON.stringify(result), RESULTS[operation]);
  }
}

const recipients = [{ peerName: "ana", labels: { ownKey: "x" } }];
new Stub().planReminders("billing", { dryRun: true, recipients }).then((plan) => {
  const due: Date = plan.reminders[0].due;
  assert.deepEqual([due, plan.reminders[0].lookedAt], [new Date(time), "the log"]);
  assert.deepEqual(plan.byPeer, { ana_b: new Date(time) });
  console.log("ok");
});

// @ts-expect-error
export const misuse = (store: Stub) => store.planReminders("billing", { urgency: "urgent" });
"""


def test_a_new_operation_is_a_typed_typescript_method(checkout: Path) -> None:
    package = checkout / "bindings-node"
    shutil.copy(ROOT / "bindings-node" / "tsconfig.json", package)
    (package / "node_modules").symlink_to(NODE_PACKAGE / "node_modules")
    (package / "lib" / "program.ts").write_text(TYPESCRIPT_PROGRAM)
    run(package, "node", "node_modules/typescript/bin/tsc")
    assert run(package, "node", "dist/program.js") == "ok\n"


def test_a_new_operation_is_a_swift_method(checkout: Path) -> None:
    source = " ".join(word for path in (checkout / swift.FOLDER).iterdir() for word in path.read_text("utf-8").split())
    for expected in [
        "/// Plans the reminders of a topic. /// /// - Parameter notBefore: The earliest time.",
        "public func planReminders( _ topic: String, notBefore: Date? = nil, urgency: Urgency? = nil,"
        " dryRun: Bool? = nil, recipients: [Recipient]? = nil, project: String? = nil ) async throws -> Plan {",
        'public static let veryHigh: Self = "very_high"',
        "public init(peerName: String, labels: [String: String]? = nil)",
        "public let reminders: [Reminder] public let byPeer: [String: Date]",
    ]:
        assert expected in source


def test_a_new_operation_is_in_both_references(checkout: Path) -> None:
    for page, heading, link in [
        ("api-python.md", "### plan_reminders", "[`Plan`](#class-plan)"),
        ("api-node.md", "### planReminders", "[`Plan`](#interface-plan)"),
    ]:
        entry = (checkout / "docs" / page).read_text(encoding="utf-8").split(f"{heading}\n")[1].split("###")[0]
        assert "Plans the reminders of a topic." in entry
        assert link in entry


def test_a_changed_description_makes_the_files_that_show_it_stale(table: Any) -> None:
    assert stale(generate(table, ROOT), ROOT) == []
    table["operations"]["pin"]["description"] = "Something else."
    names = {Path(path).name for path in stale(generate(table, ROOT), ROOT)}
    assert names == {"_operations.py", "operations.ts", "Operations.swift", "api-python.md", "api-node.md"}


def test_a_hand_written_method_must_offer_a_new_argument(table: Any) -> None:
    argument = {"name": "min_age", "required": False, "is_path": False, "schema": {"type": ["integer", "null"]}}
    table["operations"]["check_findings"]["arguments"].append(argument)
    with pytest.raises(GeneratorError) as raised:
        generate(table, ROOT)
    assert str(raised.value).splitlines()[1:] == [
        "  Python: check_findings does not offer min_age",
        "  Python's asyncio: check_findings does not offer min_age",
        "  Swift: checkFindings does not offer minAge",
        "  TypeScript: checkFindings does not offer minAge",
    ]


def test_an_override_for_something_that_is_gone_is_refused(table: Any) -> None:
    del table["requests"]["Ask"]["properties"]["depth"]
    with pytest.raises(GeneratorError, match=r"overrides\.py .* Ask\.depth"):
        generate(table, ROOT)


def test_a_type_that_the_bindings_cannot_express_is_refused(table: Any) -> None:
    table["results"]["Stats"]["properties"]["span"] = {"type": "array", "prefixItems": [TEXT, TEXT]}
    with pytest.raises(GeneratorError, match=r"Stats\.span"):
        generate(table, ROOT)
