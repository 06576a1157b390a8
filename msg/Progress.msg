# One step of a build or a diagnosis.

# As given in the request.
string work_id
# What happens, such as `Building`; empty for a line that the build has printed.
string word
# The rest, for people.
string text
