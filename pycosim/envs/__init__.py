"""Gymnasium envs, and the scores of controllers on their episodes."""
