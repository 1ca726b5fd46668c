"""From MR to HU: preprocessing, tiles, ONNX Runtime sessions and the planning grid."""
