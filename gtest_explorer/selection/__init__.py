"""Chooses cases from a catalog, and arranges them in a tree."""
