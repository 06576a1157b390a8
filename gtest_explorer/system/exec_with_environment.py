"""Run as a script: `ENVIRONMENT_JSON PROGRAM [ARG...]` becomes PROGRAM with those variables.

A debugger starts a test through it, so that the test's environment is not the debugger's.
"""

import json
import os
import signal
import sys

if __name__ == '__main__':
    with open(sys.argv[1], encoding='utf-8') as file:
        environment = json.load(file)
    # Python ignores these, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execve(sys.argv[2], sys.argv[2:], environment)
