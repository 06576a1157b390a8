"""A run as one HTML page. render.py puts its data into the template, style and script here."""
