"""Find, run and debug the Google Test cases of a built workspace."""
