"""The Outlines screen."""
