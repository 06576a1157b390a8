"""Turns selected cases into jobs, and decides when each one starts."""
