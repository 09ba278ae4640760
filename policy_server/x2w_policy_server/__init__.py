"""The XR-2 model, its checkpoints and its gRPC server."""
