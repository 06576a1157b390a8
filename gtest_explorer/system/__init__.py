"""What the engine needs from Linux: processes, files, libraries and ports."""
