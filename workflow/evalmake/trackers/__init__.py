"""Send scores to TensorBoard, MLflow or W&B, once each."""
