"""The `memcore` command."""

import os
import signal
import sys

from . import _native


def main() -> None:
    # Python's handler would only note a Ctrl-C, which the command never returns to see.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # What `init` registers. With `-m`, a project's own files could stand in for modules, so it is the last resort.
    script = os.path.abspath(sys.argv[0] + (".exe" if os.name == "nt" and not sys.argv[0].endswith(".exe") else ""))
    launcher = (
        [script] if os.access(script, os.X_OK) and "__main__" not in script else [sys.executable, "-I", "-m", "memcore"]
    )
    sys.exit(_native.run_cli(launcher, ["memcore", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
