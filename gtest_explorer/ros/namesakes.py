"""Notices that several living servers have one name, so that each request would reach them all."""

import time

from gtest_explorer.ros.qos import PRESENCE_SECONDS
from gtest_explorer.ros.updates import PresenceUpdate

# Long enough to hear from every server twice.
_HEARING_SECONDS = 3 * PRESENCE_SECONDS


class Namesakes:
    """The graph cannot tell, as a killed server stays on it long after another has its name."""

    def __init__(self) -> None:
        # When each server was heard first and last, and what it said.
        self._heard: dict[str, tuple[float, float, PresenceUpdate]] = {}

    def hear(self, presence: PresenceUpdate) -> None:
        now = time.monotonic()
        first = self._heard.get(presence.instance, (now,))[0]
        self._heard = {**self._heard, presence.instance: (first, now, presence)}

    def complaint(self, name: str) -> str:
        """Return a message if one server has been heard again since another appeared."""
        recent = [e for e in self._heard.values() if time.monotonic() - e[1] < _HEARING_SECONDS]
        newest = max((first for first, _, _ in recent), default=0)
        living = [presence for _, last, presence in recent if last >= newest]
        if len(living) < 2:
            return ''
        folders = ' and '.join(sorted(', '.join(each.workspaces) for each in living))
        advice = 'stop one, or rename it with name:=NAME'
        return f'{len(living)} servers are named {name}, for {folders}; {advice}'
