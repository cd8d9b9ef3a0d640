"""Several follow-ups: the study as it was known at each."""
