# What the stored runs say about one case.

# The id of the Case.
string id
# Its latest verdict, a STATUS constant of CaseResult.
uint8 status
# Its latest duration, in seconds.
float64 duration
# The run that gave the latest verdict.
string run_id
# Up to 20 verdicts, oldest first, a letter each:
# p passed, k flaky, f failed, s skipped, c crashed, t timed out, e errored.
string recent
