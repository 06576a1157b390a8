"""The service as JSON-RPC on stdin and stdout, for editors."""
