# One process of a run, for a timeline.

# The id of the Target, or of the CTest fixture, that it ran.
string target
# The slot that it took, counted from 0.
uint32 slot
# Seconds after the start of the run.
float64 start
# In seconds.
float64 duration
# The number of cases that it was given.
uint32 cases
# What held it back besides a free slot, for people; empty when nothing did.
string waited_for
# True when it had a bad result or a problem.
bool troubled
