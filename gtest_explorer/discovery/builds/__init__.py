"""What each file of a build was made from, according to the build's own records."""
