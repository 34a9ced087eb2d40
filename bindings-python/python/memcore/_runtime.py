"""Finds the library in the `onnxruntime` package without importing it, which would load numpy too."""

import os
from importlib.machinery import PathFinder

from . import _native


def offer_onnx_runtime() -> None:
    # Set from Python so that `os.environ` has it too, and before any native thread can read the environment.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    package = PathFinder.find_spec("onnxruntime")
    for root in (package.submodule_search_locations or []) if package else []:
        folder = os.path.join(root, "capi")
        for name in os.listdir(folder) if os.path.isdir(folder) else []:
            if name.startswith("libonnxruntime.") or name == "onnxruntime.dll":
                _native.suggest_onnx_runtime(os.path.join(folder, name))
