"""What `colcon test` would do, according to colcon itself."""
