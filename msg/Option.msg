# One option of the command line. Several with one name add up, where its flag can be repeated.

# Its flag without the dashes, such as `affected` or `timeout`.
string name
# As it would be typed; empty for a flag that takes none.
string value
