"""The explorer panel's widgets: the tree, the current row's details, and its source."""
