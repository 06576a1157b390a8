# Announces that the discovered tests have changed. Discover returns them.

# Rises with each change, also across restarts of the server.
uint64 revision
# The number of cases.
uint64 cases
# The number of problems.
uint32 problems
# The ids of the targets that are new or were rebuilt since the revision before.
string[] changed_targets
# The host name of the server's machine, for ssh.
string host
# The kernel's boot id there. A client with the same one runs on the same machine.
string boot_id
