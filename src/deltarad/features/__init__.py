"""From a lesion in a scan to its features."""
