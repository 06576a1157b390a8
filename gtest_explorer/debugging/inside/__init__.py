"""Scripts for the Python inside a debugger. They use nothing of ours."""
