"""Models from elsewhere, which are only ever called: audited as they are, or smoothed."""
