# One test binary with its arguments, directory, environment and filter.

# Sent by a newer server, with a meaning that this client lacks.
uint8 STATE_UNKNOWN=0
# Listed, and can run.
uint8 STATE_READY=1
# Registered, but the binary does not exist.
uint8 STATE_UNBUILT=2
# Turned off by its registration.
uint8 STATE_SKIPPED=3
# Could not be listed; a Problem says why.
uint8 STATE_BROKEN=4

# PACKAGE/TARGET, after WORKSPACE: when the server has several workspaces.
string id
# The name of the Workspace that holds it.
string workspace
# A ROS package, a CMake project, or the group of an explicit entry.
string package
# The TARGET part of the id.
string name
# One of the STATE constants.
uint8 state
# The binary on the server's machine. For information: no request takes a path.
string program
# The arguments that every run passes to it.
string[] arguments
# Its working directory.
string directory
# Its CTest labels.
string[] labels
# Where the package's sources are; source folders in the tree are relative to this.
string source_directory
# The tree's levels below the workspace: "executable", "namespace" or "name".
string group_by
# How the tree nests cases: "folder", "suite" or "split".
string nest_by
# Where "split" cuts a name.
string split_by
# True when split_by is a regular expression rather than literal text.
bool split_is_regex
