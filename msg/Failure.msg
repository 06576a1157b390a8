# One failed assertion.

# Its source file on the server's machine; empty when unknown.
string file
# Counted from 1; 0 when unknown.
uint32 line
# Google Test's description of what was expected and found.
string message
