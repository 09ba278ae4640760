"""The contracts between processes: the gRPC service, local messages, layouts, images and errors."""
