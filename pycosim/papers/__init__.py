"""The studies that reproduce the papers' results."""
