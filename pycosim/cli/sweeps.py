"""The command that runs many trainings or rides."""
