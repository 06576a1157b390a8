# A batch of verdicts, in the order in which they became final.

# The run that they belong to.
string run_id
# How many results of the run came before these. A client that holds fewer has missed some,
# and gets them from GetRun.
uint64 offset
# At most 1,000.
CaseResult[] results
