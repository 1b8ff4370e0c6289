"""Many trainings or rides, on this machine or on a cluster."""
