"""The level below which a P value counts as evidence."""

SIGNIFICANCE = 0.05
