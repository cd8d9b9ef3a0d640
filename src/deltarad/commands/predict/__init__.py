"""`predict`: scoring new patients with a stored model, and validating it on them."""
