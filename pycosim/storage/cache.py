"""The user's cache. Everything in it can be made again."""

import os
from pathlib import Path

import platformdirs


def cache_folder(name: str) -> Path:
    """A folder in the user's cache. Everything in it can be made again."""
    folder = Path(os.environ.get("PYCOSIM_CACHE") or platformdirs.user_cache_dir("pycosim")).absolute() / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder
