"""The figures of RECIST and iRECIST responses."""
