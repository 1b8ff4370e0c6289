"""Speed, memory and accuracy, each beside its peer in one run. Run nothing else meanwhile."""
