"""The `memcore` command."""

import signal
import sys

from . import _native


def main() -> None:
    # Python's handler would only note a Ctrl-C, which the command never returns to see.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.run_cli(["memcore", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
