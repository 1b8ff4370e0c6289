"""What every benchmark needs."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor


def _silenced(function, *arguments):
    # CVODE prints at each reset of the plain env.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    return function(*arguments)


def apart(function, *arguments):
    """In a process of its own, because plain FMPy instances use up what a process has only so much of."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(_silenced, function, *arguments).result()


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def heading(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))
