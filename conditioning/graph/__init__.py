"""Building an ONNX graph: the builder, layers, attention and precisions."""
