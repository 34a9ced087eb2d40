"""Imports an adapter when it is first named, since each needs its framework."""

from importlib import import_module
from types import ModuleType

ADAPTERS = ("anthropic", "hermes", "langgraph", "openai_agents")


def import_adapter(name: str) -> ModuleType:
    if name not in ADAPTERS:
        raise AttributeError(f"module 'memcore' has no attribute {name!r}")
    return import_module(f"memcore.{name}")
