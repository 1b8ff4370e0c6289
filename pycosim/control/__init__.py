"""Controllers, classical and trained. None of them needs torch."""
