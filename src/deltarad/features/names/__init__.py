"""The name, label and unit of every feature."""
