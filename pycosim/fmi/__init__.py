"""What an FMU is: its archive, its variables and its binary."""
