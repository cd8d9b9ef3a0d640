"""What a model is worth: discrimination, calibration, net benefit and resampling."""
