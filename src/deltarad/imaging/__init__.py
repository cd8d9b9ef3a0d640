"""Reading scans and masks, their geometry, resampling and filters."""
