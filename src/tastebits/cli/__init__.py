"""The command line. It calls the library, and loads nothing heavy until a command runs."""

import atexit
import gc
import io
import os
import signal
import sys
import warnings

from tastebits.cli.output import spelled
from tastebits.data.interrupts import unwinding_on
from tastebits.errors import InputError, TastebitsError


def main() -> None:
    """Run a command, and turn each failure that is understood into one line and an exit status."""
    # Our own threads do the work; BLAS's would only cost time to start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Searching imported modules for cycles, on the way in and out, takes a tenth of a second.
    gc.set_threshold(500_000)
    atexit.register(_skip_last_collection)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a title that the terminal's encoding lacks
    warnings.formatwarning = lambda message, *_: spelled(f"{message}\n")  # type: ignore[assignment, misc]
    from tastebits.cli.app import app
    from tastebits.compute.progress import spelling_notices

    try:
        with unwinding_on(signal.SIGTERM), spelling_notices(spelled):
            app(prog_name="tastebits")
    except TastebitsError as error:
        _fail(str(error), 2 if isinstance(error, InputError) else 1)
    except MemoryError:
        _fail("out of memory", 1)
    except OSError as error:
        _fail(f"{error.strerror or error}" + (f": {error.filename}" if error.filename else ""), 1)


def _skip_last_collection() -> None:
    if "duckdb" not in sys.modules:  # which would report its uncollected objects as leaks
        gc.freeze()


def _fail(message: str, status: int) -> None:
    print(f"Error: {spelled(message)}", file=sys.stderr)
    sys.exit(status)
