"""Classical control laws."""
