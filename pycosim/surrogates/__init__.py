"""Fit models of a spring to rig logs."""
