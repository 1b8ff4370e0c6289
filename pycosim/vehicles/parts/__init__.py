"""What can take the place of a vehicle's spring."""
