"""Frozen settings. Each default stands once, on its field."""
