"""Controllers and surrogates for other tools. Each is reduced to one law, from which every format is written."""
