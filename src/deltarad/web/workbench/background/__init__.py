"""Slow work, in child processes that end with the server."""
