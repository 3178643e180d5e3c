"""The web page and the HTTP API. They reach the archive through the gateway's gRPC API, and import no service."""
