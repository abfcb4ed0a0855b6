"""The mathematics of randomised smoothing, free of any model."""
