"""Real VS Code, as code-server in Chromium, with the packaged extension."""

import json
import os
import re
import signal
import subprocess
import time
from contextlib import contextmanager

from support.browser import browser
from support.programs import REPOSITORY
from support.workspace import wait_until

_SETTINGS = {
    'workbench.startupEditor': 'none',
    'workbench.secondarySideBar.defaultVisibility': 'hidden',
    'chat.disableAIFeatures': True,
    'extensions.autoCheckUpdates': False,
    'git.enabled': False,
    'workbench.reduceMotion': 'on',
    'testing.automaticallyOpenTestResults': 'neverOpen',
    'workbench.hover.delay': 600_000,
    'testing.automaticallyOpenPeekView': 'failureAnywhere'
    if os.environ.get('RECORD')
    else 'never',
}


class VsCode:
    def __init__(self, page):
        self.page = page

    def texts(self, selector):
        return [each.replace('\xa0', ' ') for each in self.page.texts(selector)]

    def wait_for(self, selector, text=''):
        wait_until(lambda: any(text in each for each in self.texts(selector)))

    def rows(self):
        """The labels of the Testing view's rows, as a screen reader says them."""
        rows = 'document.querySelectorAll(".test-explorer .monaco-list-row")'
        return self.page.value(f'[...{rows}].map(e => e.ariaLabel)')

    def wait_for_row(self, pattern):
        def is_shown():
            if self.texts(closed := '.test-explorer .monaco-tl-twistie.collapsed'):
                self.page.value(f'document.querySelector({closed!r})?.click()')
            return any(re.search(pattern, each) for each in self.rows())

        wait_until(is_shown)

    def type_in_palette(self, text, choice):
        def is_offered():
            # The editor closes the palette whenever it moves the focus.
            if not self.page.value('!!document.activeElement.closest(".quick-input-box")'):
                self.page.click('.command-center-quick-pick')
            elif self.page.value('document.activeElement.value') != text:
                self.page.value('document.activeElement.select()')
                self.page.call('Input.insertText', text=text)
            else:
                return choice in ''.join(self.texts('.quick-input-list .focused'))
            time.sleep(0.2)
            return False

        wait_until(is_offered)
        self.page.press('Enter')

    def command(self, title):
        self.type_in_palette(f'>{title}', title)

    def go_to(self, file, line):
        self.type_in_palette(f'{file}:{line}', file)
        self.wait_for('.statusbar-item', f'Ln {line},')


@contextmanager
def vs_code(workspace, folder):
    env = os.environ | {
        'TMPDIR': '/tmp',  # The paths of its sockets must be short.
        'VSCODE_CLI': '1',  # Or else it would take PATH from a login shell.
        'EXTENSIONS_GALLERY': '{}',
    }
    (folder / 'User').mkdir(parents=True)
    (folder / 'Machine').mkdir()
    (folder / 'User/settings.json').write_text(json.dumps(_SETTINGS))
    gdb = {'gtestExplorer.gdb': os.environ['DAP_GDB']}
    (folder / 'Machine/settings.json').write_text(json.dumps(gdb))
    start = [os.environ['EDITOR_NODE'], os.environ['CODE_SERVER']]
    start += ['--config', folder / 'config.yaml', '--user-data-dir', folder]
    start += ['--extensions-dir', folder / 'extensions']
    vsix = REPOSITORY / 'dist/gtest-explorer.vsix'
    subprocess.run([*start, '--install-extension', vsix], env=env, check=True)
    start += ['--auth', 'none', '--bind-addr', '127.0.0.1:0', '--disable-workspace-trust']
    start += ['--disable-telemetry', '--disable-update-check', '--disable-proxy']
    with (
        (log := folder / 'log').open('w') as output,
        subprocess.Popen(
            start, env=env, stdout=output, stderr=output, start_new_session=True
        ) as server,
    ):
        try:
            found = wait_until(lambda: re.search(r'http://127.0.0.1:\d+', log.read_text()))
            with browser(folder / 'profile') as page:
                size = {'width': 1280, 'height': 800, 'deviceScaleFactor': 1, 'mobile': False}
                page.call('Emulation.setDeviceMetricsOverride', **size)
                page.call('Emulation.setFocusEmulationEnabled', enabled=True)
                page.call('Page.navigate', url=f'{found[0]}/?folder={workspace.root}')
                (editor := VsCode(page)).wait_for('.activitybar .codicon-test-view-icon')
                yield editor
        finally:
            os.killpg(server.pid, signal.SIGTERM)
