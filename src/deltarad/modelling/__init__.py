"""Pipeline steps from lesions to a probability, and the model file."""
