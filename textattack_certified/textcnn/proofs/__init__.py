"""All that a TextCNN's verdict rests on, besides the threat model. Plain NumPy, in float64."""
