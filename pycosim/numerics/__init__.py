"""Curves, transforms and the compilation of kernels."""
