"""Where scripts/test has built each language's programs."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
BUILT = Path(os.environ["CARGO_TARGET_DIR"]) / "release"


def swift(package, program):
    return [ROOT / "scripts" / "with-swift", Path(os.environ["MEMCORE_SWIFT_BUILD"]) / package / "debug" / program]


def output(command, **options):
    return subprocess.check_output(command, text=True, timeout=600, **options)
