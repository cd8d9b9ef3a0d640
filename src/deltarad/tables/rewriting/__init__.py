"""Writing changes into a table's file, round all that stays as it was."""
