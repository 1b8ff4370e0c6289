"""The command line."""

import logging
import sys

from pycosim.cli.commands import app
from pycosim.errors import InputError, SimulationError


def main() -> None:
    """Run a command. Results go to standard output, and everything else to standard error."""
    log = logging.getLogger("pycosim")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    try:
        app()
    except (InputError, SimulationError) as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error.filename or 'a file'} cannot be used: {error.strerror or error}.")
