"""The Test Explorer panel: `state/` holds its data, and `views/` shows it."""
