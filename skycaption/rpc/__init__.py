"""gRPC set-up that every server and channel shares."""
