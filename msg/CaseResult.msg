# The final verdict on one case in one round of a run.

# No verdict. Never a pass.
uint8 STATUS_UNKNOWN=0
# There is positive evidence that the case passed.
uint8 STATUS_PASSED=1
# An assertion or a CTest rule failed.
uint8 STATUS_FAILED=2
# Skipped by the case itself, or disabled.
uint8 STATUS_SKIPPED=3
# A signal ended the process.
uint8 STATUS_CRASHED=4
# It ran past its time limit.
uint8 STATUS_TIMED_OUT=5
# There is no trustworthy result.
uint8 STATUS_ERRORED=6
# The run was cancelled before the case had a result.
uint8 STATUS_CANCELLED=7

# The id of the Case.
string id
# One of the STATUS constants.
uint8 status
# In seconds.
float64 duration
# The reason for any status but a plain pass, for people.
string message
# The assertions that failed; for a flaky pass, those of the try before.
Failure[] failures
# Counted from 1. Higher only in a repeated run.
uint32 round
# How often the case was tried in this round. A pass with more than 1 is flaky.
uint32 attempts
# True for a pass after a retry.
bool flaky
# True when the case left a process behind, which was then ended.
bool leaked
