"""Training a TextCNN: normal, IBP, EIBC+normal and EIBC+IBP."""
