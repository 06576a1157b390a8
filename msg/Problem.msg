# Something wrong with a workspace, package or target rather than with a case.

# Sent by a newer server; treat it as an error.
uint8 SEVERITY_UNKNOWN=0
# Does not fail a run.
uint8 SEVERITY_WARNING=1
# Fails a run.
uint8 SEVERITY_ERROR=2

# One of the SEVERITY constants.
uint8 severity
# The id of the package or target concerned; empty for a whole workspace.
string subject
# The cause and any remedy, for people.
string message
# What the program at fault printed, bounded.
string output
