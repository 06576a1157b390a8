"""The command line, shared by the colcon verb and the standalone command."""
