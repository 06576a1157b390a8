"""Tunes Python's garbage collector for a program that holds many cases."""

import gc


def collect_rarely(*, is_long_lived: bool) -> None:
    """Scan less often: a large run makes millions of objects, and a scan stops all threads.

    A server or a panel must still give memory back, so it scans more often than a command does.
    """
    objects_between_scans = 30_000 if is_long_lived else 200_000
    gc.set_threshold(max(objects_between_scans, gc.get_threshold()[0]))


def spare_last_collection() -> None:
    """Keep Python from scanning every object as it exits, which takes longer than a short run."""
    gc.freeze()
