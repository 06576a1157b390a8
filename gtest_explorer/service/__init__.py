"""What takes several discoveries or runs. Every front end can use these."""
