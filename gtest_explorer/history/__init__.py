"""Past runs, stored in SQLite."""
