"""Runs jobs on a Dask cluster. Only a run with --cluster imports this."""
