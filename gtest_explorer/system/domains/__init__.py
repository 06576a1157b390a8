"""ROS isolation: who gets which domain, how it is leased, and the variables that go with it."""
