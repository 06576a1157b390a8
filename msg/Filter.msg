# Narrows a selection. The default narrows nothing.

# Leave out the cases that match any of these patterns.
string[] exclude
# Keep the cases that match this filter, in Google Test's syntax.
string gtest_filter
# Keep the targets that have any of these CTest labels.
string[] labels
# Keep these packages.
string[] packages_select
# Leave out these packages.
string[] packages_skip
# Keep this part of the cases, counted from 1.
uint32 partition_index
# The number of parts; 0 keeps every case.
uint32 partition_count
# Report an unbuilt target or an unmatched pattern as an error instead of a warning.
bool strict
