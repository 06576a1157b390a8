"""From selected cases to verdicts: plan, schedule, execute and judge."""
