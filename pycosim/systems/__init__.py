"""Systems of FMUs, their files, and blocks: Python functions and torch modules that are solved with an FMU."""
