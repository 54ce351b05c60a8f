"""ONNX Runtime's CUDA provider, run without a GPU on stand-ins that log what it asks for."""
