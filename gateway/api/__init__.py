"""The public gRPC API. It reaches the other services only through their protos."""
