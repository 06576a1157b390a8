# One line of the explanation of a discovery.

# The package, registration, folder or file concerned.
string subject
# What was found or left out, and why, for people.
string text
