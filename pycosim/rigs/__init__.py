"""A virtual test rig for springs."""
