# The cases of one target, as columns: a large listing converts far faster so than as Case messages.

# The id of the target. A case's is this, `::`, its suite and a dot if it has one, and its name.
string target
# As in Case, like all that follow. Each has one item for each case.
string[] suites
# The names within the suites.
string[] names
# Where they are defined.
string[] files
# The lines there.
uint32[] lines
# Whether they run only on request.
bool[] disabled
# Why they never run.
string[] skip_reasons
# Their C++ namespaces, if those were asked for.
string[] cpp_namespaces
