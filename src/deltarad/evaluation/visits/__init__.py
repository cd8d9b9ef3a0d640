"""A model at each follow-up, and what the base model knows by then."""
