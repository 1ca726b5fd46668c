"""`mr2ct import`: a bundle from an ONNX graph that was made elsewhere. No PyTorch."""
