"""Finds out by experiment why a case fails."""
