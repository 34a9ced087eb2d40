"""The scenarios that every language runs; see tests/scenarios/README.md."""

import asyncio
import dataclasses
import json
from collections.abc import AsyncIterator, Iterator
from datetime import datetime
from pathlib import Path

import memcore
import pytest

FILES = sorted((Path(__file__).parents[2] / "tests" / "scenarios").glob("*.json"))
assert FILES


def plain(value):
    if dataclasses.is_dataclass(value):
        assert {field.name for field in dataclasses.fields(value)} == set(vars(value)), (
            "the class has drifted from core"
        )
        return plain(vars(value))
    if isinstance(value, datetime):
        return value.isoformat().replace("+00:00", "Z")
    if isinstance(value, dict):
        return {name: plain(field) for name, field in value.items()}
    return [plain(item) for item in value] if isinstance(value, (list, Iterator)) else value


def check(actual, expected):
    if isinstance(expected, dict):
        if expected.pop("$exact", False):
            assert set(actual) == set(expected)
        for name, field in expected.items():
            check(actual[name], field)
    elif isinstance(expected, list):
        assert len(actual) == len(expected)
        for pair in zip(actual, expected):
            check(*pair)
    else:
        assert actual is not None if expected == "*" else actual == expected


async def settled(result):
    return [item async for item in result] if isinstance(result, AsyncIterator) else await result


@pytest.mark.parametrize("is_async", [False, True], ids=["blocking", "asyncio"])
@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_scenario(file, is_async, tmp_path):
    scenario = json.loads(file.read_text(encoding="utf-8"))
    finish = (lambda result: asyncio.run(settled(result))) if is_async else (lambda result: result)
    store = finish((memcore.open_async if is_async else memcore.open)(tmp_path / "store.db", **scenario["open"]))
    saved = {'"$folder': f'"{tmp_path.as_posix()}'}
    for template in scenario["steps"]:
        text = json.dumps(template)
        for name, value in saved.items():
            text = text.replace(name, value)
        step = json.loads(text)
        print(step)
        try:
            result = plain(finish(getattr(store, step["call"])(**step["args"])))
        except memcore.MemcoreError as error:
            assert error.code == step.get("error")
            continue
        assert "error" not in step
        check(result, step.get("expect", result))
        if "save" in step:
            saved[f'"${step["save"]}"'] = json.dumps(result["id"])
