"""Builds what a selection needs, and no more."""
