"""The command line: thin calls of the library, and terminal output."""

import gc
import io
import signal
import sys


def main() -> None:
    # A command is short-lived, and the collector would spend a fifth of it on imports and SQL trees.
    gc.disable()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that partial files are removed
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8")
    from sqlscore.cli.app import app

    try:
        app(prog_name="sqlscore")
    finally:
        gc.freeze()
