"""From a workspace's settings to its catalog of targets and cases."""
