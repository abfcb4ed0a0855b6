"""The classifiers, and the folders they are stored in."""
