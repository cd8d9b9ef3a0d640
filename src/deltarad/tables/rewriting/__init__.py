"""Writing changes into a table's file, while the rest of it stays as it was."""
