"""Any FMU: describe it, and step a batch of its instances."""
