"""IBSI 2: image filters, on arrays in z, y, x order."""
