"""Results as rows of text, for the page, CSV and Word alike."""
