"""The ROS node, its client, and the conversion between their messages and the engine."""
