"""`serve --stdio` against the bare binary."""

import json
import subprocess
import time
from typing import Any

import workloads
from measuring import Cost, command, in_turn, report_latency


def editor() -> None:
    root, name = workloads.one_binary(20), 'All/Sums.hold/0'
    request = json.dumps({'id': 1, 'method': 'run', 'params': {'ids': [f'large/cases::{name}']}})
    words, pipe = ['gtest-explore', 'serve', '--stdio'], subprocess.PIPE
    with subprocess.Popen(words, cwd=root, stdin=pipe, stdout=pipe) as server:
        requests, answers = server.stdin, server.stdout

        def ours() -> Cost:
            assert requests and answers
            start, message = time.perf_counter(), dict[str, Any]()
            requests.write(f'Content-Length: {len(request)}\r\n\r\n{request}'.encode())
            requests.flush()
            while 'id' not in message:
                message = json.loads(answers.read(int(answers.readline().split()[1]) + 2))
            assert message['result']['exit_code'] == 0
            return Cost(time.perf_counter() - start)

        bare = command(f'build/cases --gtest_filter={name}', root, 'PASSED  ] 1 test')
        served, peer = in_turn(ours, bare, rounds=50)
    report_latency('one case through serve --stdio', served, peer)
