"""Any registration that no other framework claims. CTest's rules judge it."""

from gtest_explorer.frameworks.whole_runs import WholeFramework


class OtherTest(WholeFramework):
    name = 'other'
    why_whole = 'it is of no framework that we know'
    debugger = 'native'
