"""Drives a real Chromium through its debugging pipe, and Firefox through Marionette."""

import json
import os
import socket
import subprocess
from contextlib import contextmanager

from support.workspace import wait_until

_FLAGS = '--headless --no-sandbox --no-first-run --disable-background-networking --disable-gpu'


class Page:
    def __init__(self, process):
        self._process, self._number, self._session, self._unread = process, 0, {}, b''
        # What the console has said, such as that the content policy was violated.
        self.complaints = []
        target = self.call('Target.createTarget', url='about:blank')
        self._session = self.call('Target.attachToTarget', flatten=True, **target)
        for domain in ('Log', 'Runtime'):
            self.call(f'{domain}.enable')

    def call(self, method, **parameters):
        self._number += 1
        request = {'id': self._number, 'method': method, 'params': parameters, **self._session}
        os.write(self._process.stdin.fileno(), json.dumps(request).encode() + b'\0')
        while (message := self._receive()).get('id') != self._number:
            if message.get('method') in ('Log.entryAdded', 'Runtime.exceptionThrown'):
                self.complaints.append(message)
        return message['result']

    def open(self, url):
        self.call('Page.navigate', url=url)
        wait_until(lambda: self.value('document.getElementById("count")?.textContent'))

    def value(self, expression):
        answer = self.call('Runtime.evaluate', expression=expression, returnByValue=True)
        return answer['result'].get('value')

    def texts(self, selector):
        return self.value(f'[...document.querySelectorAll({selector!r})].map(e => e.textContent)')

    def press(self, *keys):
        for key in keys:
            text = {'Enter': '\r', 'Tab': ''}.get(key, key)
            code = {'Enter': 13, 'Tab': 9}.get(key, 0)
            for type_ in ('keyDown', 'keyUp'):
                self.call(
                    'Input.dispatchKeyEvent',
                    type=type_,
                    key=key,
                    code=key,
                    text=text,
                    windowsVirtualKeyCode=code,
                )

    def click(self, selector):
        """With the mouse, so that a covered or tiny element fails."""
        x, y = self.value(f"""(() => {{
            const element = document.querySelector({selector!r});
            element.scrollIntoView({{block: 'nearest'}});
            const box = element.getClientRects()[0];
            return [box.x + box.width / 2, box.y + box.height / 2];
        }})()""")
        for type_ in ('mousePressed', 'mouseReleased'):
            self.call(
                'Input.dispatchMouseEvent', type=type_, x=x, y=y, button='left', clickCount=1
            )

    def _receive(self):
        while b'\0' not in self._unread:
            more = os.read(self._process.stdout.fileno(), 1 << 20)
            assert more, 'Chromium has ended'
            self._unread += more
        message, _, self._unread = self._unread.partition(b'\0')
        return json.loads(message)


@contextmanager
def browser(folder):
    """No host can be resolved, so nothing leaves this machine."""
    line = f'exec chromium {_FLAGS} "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1'
    flags = (
        '--remote-debugging-pipe',
        f'--user-data-dir={folder}',
        '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
    )
    pipes = {'stdin': subprocess.PIPE, 'stdout': subprocess.PIPE}
    # It makes a socket in TMPDIR, whose path must be short.
    env = {name: value for name, value in os.environ.items() if name != 'TMPDIR'}
    with subprocess.Popen(['sh', '-c', line, 'sh', *flags], env=env, **pipes) as process:
        try:
            yield Page(process)
        finally:
            process.terminate()


@contextmanager
def firefox(folder):
    """Yield a function that makes a WebDriver call. No host can be resolved here either."""
    folder.mkdir()
    preferences = {'marionette.port': 0, 'network.dns.disabled': True, 'network.proxy.type': 0}
    preferences['network.connectivity-service.enabled'] = False
    lines = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in preferences.items())
    (folder / 'user.js').write_text(''.join(lines))
    words = ['firefox-esr', '--headless', '--marionette', '--no-remote', '--profile', folder]

    def receive():
        length = b''.join(iter(lambda: stream.read(1), b':'))
        return json.loads(stream.read(int(length)))

    def call(command, **parameters):
        content = json.dumps([0, 1, f'WebDriver:{command}', parameters]).encode()
        connection.sendall(b'%d:%b' % (len(content), content))
        *_, error, result = receive()
        assert not error
        return result

    with subprocess.Popen(words, env=os.environ | {'HOME': str(folder)}) as process:
        try:
            file = folder / 'MarionetteActivePort'
            port = int(wait_until(lambda: file.exists() and file.read_text()))
            with socket.create_connection(('127.0.0.1', port)) as connection:
                stream = connection.makefile('rb')
                receive()
                call('NewSession')
                yield call
        finally:
            process.terminate()
