"""All that knows Google Test: its flags, filters, case lists, markers, reports and symbols."""
