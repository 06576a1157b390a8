"""All that knows Google Test: flags, filters, listing, markers, report and symbols."""
