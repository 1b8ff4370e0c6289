"""What can take the place of a part of a vehicle, such as its spring."""
