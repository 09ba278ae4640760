"""Version 1 of the gRPC service. `make proto` regenerates the stubs."""
