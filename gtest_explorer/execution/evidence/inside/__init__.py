"""Scripts that join a test's ROS domain, each as a process. They use nothing of ours."""
