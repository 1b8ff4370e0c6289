"""The command line. Each command parses its options, calls the function of the same name, and prints the result."""

import atexit
import gc
import io
import logging
import shlex
import sys
from typing import Annotated

import typer

import pycosim
from pycosim.cli import building, exports, fmus, measures, rides, springs, studies, sweeps, training  # noqa: F401
from pycosim.cli.options import app
from pycosim.errors import InputError, SimulationError
from pycosim.errors.calls import CALL, UserCall
from pycosim.fmi import watchdog

_NAMES = list(vars(pycosim)["__all__"])
# --help lists the commands in the order of the functions, which is that of a first day's work.
app.registered_commands.sort(key=lambda command: _NAMES.index(getattr(command.callback, "__name__", "")))


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"pycosim {pycosim.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")] = False,
) -> None:
    pass


def main() -> None:
    """Run a command. Results go to standard output, and everything else to standard error."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A Windows code page may lack a unit's superscript.
    log = logging.getLogger("pycosim")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    watchdog.enforce()
    CALL.set(UserCall(shlex.join(["pycosim", *sys.argv[1:]])))
    # Imports make many objects and little garbage, and the collector would go through them again and again.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        app()
    except (InputError, SimulationError) as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error.filename or 'a file'} cannot be used: {error.strerror or error}.")
