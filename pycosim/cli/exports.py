"""The command that exports controllers and surrogates."""
