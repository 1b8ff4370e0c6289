"""Controllers that are worked out from a linear model of the vehicle."""
