"""Run a saved network, without torch."""
