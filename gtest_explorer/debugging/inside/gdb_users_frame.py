"""Makes gdb show the user's frame when a failed assertion stops the program."""

import re
import sys
from typing import Any


def show_users_frame_at_traps(own_functions: str, system_code: str) -> None:
    gdb: Any = sys.modules['gdb']

    def is_users(frame: Any) -> bool:
        table = frame.find_sal().symtab
        name = frame.name() or ''
        if not table or re.search(own_functions, name) or re.search(system_code, table.fullname()):
            return False
        return not re.search('raise$|pthread_kill', name)

    def on_stop(event: Any) -> None:
        # The event does not tell a trap from a step.
        is_trap = 'SIGTRAP' in gdb.execute('info program', to_string=True)
        frame = gdb.newest_frame() if is_trap else None
        while frame and not is_users(frame):
            frame = frame.older()
        if frame:
            frame.select()
            gdb.execute('frame')

    gdb.events.stop.connect(on_stop)
