"""`deltarad serve`: a local page that scores one patient."""
