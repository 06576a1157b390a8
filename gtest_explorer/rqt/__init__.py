"""The RQt panels: item models, widgets and plugin classes. They are clients of the node."""
