"""The `w2v` command."""

import signal
import sys

from . import _native


def main() -> int:
    # The command installs its own handler for Ctrl-C.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(["w2v", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
