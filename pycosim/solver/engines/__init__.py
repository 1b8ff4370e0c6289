"""The ways in which a batch evaluates its model."""
