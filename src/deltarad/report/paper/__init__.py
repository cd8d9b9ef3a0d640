"""The paper's workflow, its figures of several panels, and its supplementary tables."""
