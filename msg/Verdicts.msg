# As Results, with all that a result has, for this package's own client.

# The run that they belong to.
string run_id
# How many results of the run came before these.
uint64 offset
# At most 1,000 results, as JSON whose form may change with each release.
string rows
# Whether they are only what processes that still run have said. Those have no offset.
bool provisional
