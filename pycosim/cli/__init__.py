"""The command line. Each command parses its options, calls the function of the same name, and prints the result."""

import io
import logging
import sys

import pycosim
from pycosim.cli import building, exports, fmus, measures, rides, springs, studies, sweeps, training  # noqa: F401
from pycosim.cli.options import app
from pycosim.errors import InputError, SimulationError
from pycosim.fmi import watchdog

# --help lists the commands in the order of the functions, which is that of a first day's work.
app.registered_commands.sort(key=lambda command: pycosim.__all__.index(getattr(command.callback, "__name__", "")))


def main() -> None:
    """Run a command. Results go to standard output, and everything else to standard error."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A Windows code page may lack a unit's superscript.
    log = logging.getLogger("pycosim")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    watchdog.enforce()
    try:
        app()
    except (InputError, SimulationError) as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error.filename or 'a file'} cannot be used: {error.strerror or error}.")
