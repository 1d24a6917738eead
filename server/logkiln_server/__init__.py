"""The gRPC service and its store."""
