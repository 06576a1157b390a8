"""The shared cache, against real nginx on loopback."""

import shutil
import socket
import subprocess
import time

import pytest
from toolbox import require

from support.workspace import finish, wait_until

CONFIG = """daemon off; user root; pid nginx.pid; error_log error.log; events {{}}
http {{
  access_log off; client_body_temp_path body; proxy_temp_path body; fastcgi_temp_path body;
  uwsgi_temp_path body; scgi_temp_path body;
  server {{
    listen 127.0.0.1:{port}; root store; dav_methods PUT; client_max_body_size 64m;
    location / {{ limit_except GET {{ auth_basic cache; auth_basic_user_file users; }} }}
  }}
}}
"""


@pytest.fixture
def url(tmp_path):
    require('nginx')
    (folder := tmp_path / 'nginx' / 'store').mkdir(parents=True)
    with socket.create_server(('127.0.0.1', 0)) as free:
        port = free.getsockname()[1]
    (folder.parent / 'nginx.conf').write_text(CONFIG.format(port=port))
    (folder.parent / 'users').write_text('ci:{PLAIN}hunter2\n')
    words = '-p', folder.parent, '-c', 'nginx.conf', '-e', 'error.log'
    with subprocess.Popen(['nginx', *words]) as server:
        wait_until(lambda: (folder.parent / 'nginx.pid').exists())
        yield f'http://127.0.0.1:{port}'
        server.terminate()


def on_a_new_machine(workspace, *words, **options):
    for name in ('XDG_CACHE_HOME', 'XDG_STATE_HOME'):
        shutil.rmtree(workspace.root.parent / name, ignore_errors=True)
    time.sleep(0.03)
    return workspace.run(*words, **options)


@pytest.mark.parametrize('source', ['variable', 'netrc'])
def test_only_a_job_with_credentials_publishes(workspace, url, tmp_path, monkeypatch, source):
    monkeypatch.setenv('NETRC', str(tmp_path / 'netrc'))
    workspace.scripted('S.a', 'S.b', mode='case')
    refused = on_a_new_machine(workspace, '--shared-cache', url, '--publish')
    assert (refused.code, ['401' in each['message'] for each in refused.problems]) == (0, [True])
    env = {'GTEST_EXPLORER_CACHE_AUTH': 'ci:hunter2'} if source == 'variable' else {}
    if not env:
        (tmp_path / 'netrc').write_text('machine 127.0.0.1 login ci password hunter2\n')
    assert on_a_new_machine(workspace, '--shared-cache', url, '--publish', env=env).problems == []
    stored = [*tmp_path.glob('XDG_*/**/*')]
    assert not any(b'hunter2' in each.read_bytes() for each in stored if each.is_file())
    answer = on_a_new_machine(workspace, '--shared-cache', url)
    assert answer.events('run_finished')[0]['cached'] == 2


def test_several_jobs_publish_at_once(workspace, url):
    workspace.scripted(*(f'S.c{n}' for n in range(12)), mode='case')
    time.sleep(0.03)
    words, env = (
        ('run', '--json', '--shared-cache', url),
        {'GTEST_EXPLORER_CACHE_AUTH': 'ci:hunter2'},
    )
    jobs = [workspace.start(*words, '--publish', env=env) for _ in range(4)]
    assert [(each.code, each.problems) for each in map(finish, jobs)] == [(0, [])] * 4
    assert on_a_new_machine(workspace, *words[2:]).events('run_finished')[0]['cached'] == 12
