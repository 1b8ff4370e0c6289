"""Blocks: Python functions, torch modules and other FMUs, solved together with an FMU, and their settings files."""
