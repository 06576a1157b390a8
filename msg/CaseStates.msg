# What is known about a run's cases before their final results, which may overturn it.

# The run that they belong to.
string run_id
# The ids of the cases and whole targets that wait for their turn. Sent once, at the start.
string[] queued
# The ids of the cases that have ended, while their processes go on.
string[] ended
# For each of those, one of the STATUS constants of CaseResult.
uint8[] statuses
