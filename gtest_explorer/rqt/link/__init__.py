"""A panel's link to a server: finding, starting and calling one, and the bar that shows it."""
