"""A vehicle is any FMU with the agreed signals. Here it meets its road, its spring block and its sensors."""
