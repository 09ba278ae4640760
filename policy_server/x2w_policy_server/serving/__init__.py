"""The gRPC server, and the worker processes that hold its policies."""
