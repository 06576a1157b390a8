"""The Test Runs panel: stored runs, their timelines, and the slowest and flakiest cases."""
