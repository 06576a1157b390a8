# A folder in which the server looks for tests.

# Unique among the server's workspaces.
string name
# Its root on the server's machine.
string path
# The file that its settings came from; empty when it has none.
string settings_file
