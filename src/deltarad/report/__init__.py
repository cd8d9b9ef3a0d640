"""The report. It draws results, and computes none."""
