# One Google Test case of a target.

# PACKAGE/TARGET::Suite.Case, after WORKSPACE: when the server has several workspaces.
# The part before the first "::" is the id of a Target.
string id
# Google Test's suite name, with any instantiation prefix and type index.
string suite
# Google Test's test name, with any parameter index.
string name
# Where the case is defined on the server's machine; empty when unknown.
string file
# Counted from 1; 0 when unknown.
uint32 line
# True when Google Test's DISABLED_ rule applies.
bool disabled
# Why no run executes this case; empty for a case that can run.
string skip_reason
# The C++ namespaces around the case, as "a::b", or "::" for the global one.
# Empty when unknown or not asked for.
string cpp_namespace
