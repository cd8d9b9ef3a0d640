"""RECIST 1.1 and iRECIST: plain rules, with no images and no tables."""
