"""Users' files and units. Everything leaves here in SI."""
