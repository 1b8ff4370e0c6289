"""The command that regenerates the papers' results."""
