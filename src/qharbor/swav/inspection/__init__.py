"""What reads a trained encoder's features: the anomaly score, the clusters, the probe, verdicts, maps and ONNX."""
