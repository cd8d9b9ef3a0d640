"""`maps`: where in a lesion a feature is high or low."""
