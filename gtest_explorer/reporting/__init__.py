"""Renders listings and events for terminals, scripts and CI servers."""
