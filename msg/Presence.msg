# Says twice a second that a server is alive, and what it serves.

# Differs between any two server processes, also if they have one name.
string instance
# The folders of its workspaces.
string[] workspaces
# Whether it takes the option `build`.
bool can_build
# How far its discovery has come, for people; empty while there is none.
string discovering
