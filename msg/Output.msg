# Text that a test printed.

# The run that it belongs to.
string run_id
# The id of the Target that printed it.
string target
# The id of the Case; empty for text printed outside any case.
string id
# Counts a run's Output messages from 0. A gap means that text was dropped.
uint64 sequence
# Plain text, which may hold ANSI escapes. It need not end at the end of a line.
string text
