"""Taking a hospital's sheet of clinical data or of measurements into a study."""
