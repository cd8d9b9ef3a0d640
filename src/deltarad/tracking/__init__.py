"""Finding each lesion again: registration, matching and proposed outlines."""
