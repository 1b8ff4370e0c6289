"""Sizes for Fourier transforms."""


def fast_size(needed: int) -> int:
    """The next size that is a small multiple of a power of two. It transforms quickly, and there are few such."""
    granule = 1 << max(needed.bit_length() - 4, 0)
    return -(-needed // granule) * granule
