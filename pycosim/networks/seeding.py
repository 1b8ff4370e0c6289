"""Learning that gives the same weights for the same seed."""

import contextlib
from collections.abc import Iterator

import torch
from threadpoolctl import threadpool_limits


@contextlib.contextmanager
def seeded_on_one_thread(seed: int) -> Iterator[None]:
    """The networks are too small to share among threads, and results then do not depend on the number of cores.

    NumPy's idle threads would also spin on the cores that the envs need.
    """
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]), threadpool_limits(1, "blas"):
            torch.default_generator.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(threads)
