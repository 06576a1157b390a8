# Where a run stands. It went well only if its state is STATE_FINISHED and its exit_code is 0.

# No such run.
uint8 STATE_UNKNOWN=0
# Accepted, and waiting for its first process.
uint8 STATE_QUEUED=1
# At least one process has started.
uint8 STATE_RUNNING=2
# Ran to its end, whatever the verdicts.
uint8 STATE_FINISHED=3
# Ended by a request or a signal.
uint8 STATE_CANCELLED=4
# Stored without an end: its explorer was killed, or is another one that still runs it.
uint8 STATE_UNFINISHED=5

# Unique across restarts of the server.
string run_id
# One of the STATE constants.
uint8 state
# Seconds since the Unix epoch, by the server's clock.
float64 started
# Seconds from then until now, or until the end.
float64 duration
# The number of results expected. It grows when a binary holds cases that were not listed.
uint64 total
# The number of targets with a selected case.
uint32 targets
# The number of processes that may run at once.
uint32 slots
# The number of results so far, which is the sum of the next seven counts.
uint64 done
# Results with STATUS_PASSED.
uint64 passed
# Results with STATUS_FAILED.
uint64 failed
# Results with STATUS_SKIPPED.
uint64 skipped
# Results with STATUS_CRASHED.
uint64 crashed
# Results with STATUS_TIMED_OUT.
uint64 timed_out
# Results with STATUS_ERRORED.
uint64 errored
# Results with STATUS_CANCELLED.
uint64 cancelled
# Passes that needed a retry.
uint64 flaky
# Results whose case left a process behind.
uint64 leaked
# Problems with SEVERITY_ERROR.
uint32 errors
# Problems with SEVERITY_WARNING.
uint32 warnings
# What the command line exits with, once the run has ended or was refused. Until then, 1.
uint8 exit_code
# The ids of the cases that are running now.
string[] running
# Facts for people, such as the shuffle seed or why the run stopped early.
string[] notes
