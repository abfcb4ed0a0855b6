"""A TextCNN as an ONNX file and a short predictor, which need nothing of this package."""
