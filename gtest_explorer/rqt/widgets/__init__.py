"""Widgets, icons and wording that the panels share. They know nothing of a server."""
