"""Run as a script, it becomes the program that a JSON file describes.

A debugger starts a test through it, so that the test's environment is not the debugger's,
and no debugger or shell gets to interpret an argument or a value.
"""

import json
import os
import signal
import sys

if __name__ == '__main__':
    with open(sys.argv[1], encoding='utf-8') as file:
        command = json.load(file)
    # Python ignores these, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.chdir(command['cwd'])
    # The debugger adds the program, and any arguments that the user gave to its `run`.
    os.execve(command['argv'][0], command['argv'] + sys.argv[3:], command['env'])
