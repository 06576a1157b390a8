"""Gathers what explains a failure: logs, stacks, the ROS graph and a bag."""
