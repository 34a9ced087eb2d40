"""The `memcore` command."""

import os
import signal
import sys

from . import _native


def main() -> None:
    # Python's own handler acts on Ctrl-C only once native code returns, which would be after the command has ended.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # The launcher is the command line that `init` registers with an agent. It is the installed script if possible,
    # because with `python -m` a project's own files could shadow modules.
    script = os.path.abspath(sys.argv[0] + (".exe" if os.name == "nt" and not sys.argv[0].endswith(".exe") else ""))
    launcher = (
        [script] if os.access(script, os.X_OK) and "__main__" not in script else [sys.executable, "-I", "-m", "memcore"]
    )
    sys.exit(_native.run_cli(launcher, ["memcore", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
