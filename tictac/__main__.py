"""The `tictac` command, and `python -m tictac`, in a process of their own."""

import gc
import sys

from tictac.cli import main


def run() -> None:
    """Run `main`, saving the second that Python spends sifting PyTorch for garbage."""
    gc.set_threshold(100_000)  # while it is imported
    status = main()
    gc.freeze()  # and at exit
    sys.exit(status)


if __name__ == "__main__":
    run()
