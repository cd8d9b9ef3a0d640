"""Laboratory values, and their place at each visit."""
