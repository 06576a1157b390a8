"""Runs a job as a process, and returns its verdicts."""
