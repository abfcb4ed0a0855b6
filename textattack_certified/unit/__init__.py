"""UniT (Ye et al. 2023): a transformer smoothed by substitution or by Gaussian noise."""
