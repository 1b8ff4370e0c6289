"""A spring's dynamic stiffness under a sine."""

import numpy as np


def complex_stiffness(time: np.ndarray, compression: np.ndarray, force: np.ndarray, frequency: float) -> complex:
    """Force over compression at one frequency. Its size is the dynamic stiffness, and its phase the loss angle."""
    phase = 2 * np.pi * frequency * time
    basis = np.column_stack([np.cos(phase), -np.sin(phase), np.ones_like(time)])
    (real, imaginary, _), *_ = np.linalg.lstsq(basis, np.column_stack([compression, force]))
    return complex(real[1], imaginary[1]) / complex(real[0], imaginary[0])
