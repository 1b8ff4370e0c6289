"""Gymnasium envs, and the rollout that rides and validates."""
