"""`run --cluster`, on a real Dask cluster."""

import signal
import subprocess
from pathlib import Path

import pytest
from toolbox import require

from support.cluster import DaskCluster, dask_folder
from support.workspace import finish, is_alive, wait_until

KILL_WORKER = 'shell=kill%20-9%20$(cut%20-d%27%20%27%20-f4%20/proc/$PPID/stat) hang'


@pytest.fixture
def make_cluster(tmp_path, monkeypatch):
    monkeypatch.setenv('PYTHONPATH', str(dask_folder()), prepend=':')
    clusters = []
    yield (
        lambda *words, **how: clusters.append(DaskCluster(tmp_path, *words, **how)) or clusters[-1]
    )
    for each in clusters:
        each.close()


@pytest.fixture
def cluster(make_cluster):
    return make_cluster()


def start(workspace, cluster, *arguments):
    return workspace.start('run', '--json', '--cluster', cluster.file, *arguments)


def test_verdicts_output_locks_resources_and_secrets(workspace, cluster):
    cluster.add_workers(1, threads=2, env={'WHO': 'plain'})
    cluster.add_workers(1, '--resources', 'GPU=1', env={'WHO': 'gpu'})
    workspace.scripted(
        *(
            'S.env env=SECRET env=MAP env=ROS_AUTOMATIC_DISCOVERY_RANGE',
            'S.bad shell=echo%20map>$GTEST_EXPLORER_ARTIFACTS/a fail=wrong',
            'S.c crash',
        ),
        *(f'Lock.c{n} claim=port sleep=50 release=port' for n in range(4)),
        *('Gpu.a env=WHO', 'Robot.a', 'Loud.a flood=20'),
        overrides=[
            {'match': 'Lock.*', 'lock': 'port'},
            {'match': 'Gpu.*', 'resource': 'GPU'},
            {'match': 'Robot.*', 'resource': 'robot'},
        ],
        env={'MAP': 'office'},
        mode='case',
        cluster_timeout=3,
    )
    answer = workspace.run('--cluster', cluster.file, env={'SECRET': 'mine'})
    bad = {name: status for name, status in answer.statuses.items() if status != 'passed'}
    assert bad == {'S.bad': 'failed', 'S.c': 'crashed', 'Robot.a': 'errored'}
    assert Path(answer.results['S.bad']['artifacts'][0]['path']).read_text() == 'map\n'
    assert 'no worker has the resource robot' in answer.results['Robot.a']['message']
    assert answer.output_of('S.env').split() == [
        'SECRET=(unset)',
        'MAP=office',
        'ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST',
    ]
    assert (answer.output_of('Gpu.a'), answer.events('run_started')[0]['slots']) == (
        'WHO=gpu\n',
        3,
    )
    assert len(answer.output_of('Loud.a')) < 10**6
    assert workspace.call('show', '--json').json['results'][0]['host']


def test_other_kinds_run_there_and_a_worker_may_join_late(workspace, cluster):
    workspace.write('test_arm.py', 'def test_a(): pass\ndef test_b(): assert False\n')
    workspace.cmake(
        f'add_test(python python3 -m pytest {workspace.root}/test_arm.py)\n'
        'add_test(script sh -c true)'
    )
    process = start(workspace, cluster, '--all')
    cluster.add_workers(1)
    assert sorted(finish(process).statuses.values()) == ['failed', 'passed', 'passed']


def test_a_lost_workers_cases_run_elsewhere_and_a_killer_is_errored(workspace, cluster):
    cluster.add_workers(3)
    workspace.scripted('S.a', f'S.killer pid {KILL_WORKER}', 'S.c', 'S.d fail')
    answer = finish(start(workspace, cluster))
    assert answer.statuses == {
        'S.a': 'passed',
        'S.killer': 'errored',
        'S.c': 'passed',
        'S.d': 'failed',
    }
    assert len(workspace.log()) == 2
    wait_until(lambda: not any(map(is_alive, workspace.log())))


@pytest.mark.parametrize(
    ('victim', 'number', 'code', 'said'),
    [
        ('client', signal.SIGINT, 130, ''),
        ('client', signal.SIGKILL, -9, ''),
        ('scheduler', signal.SIGKILL, 1, 'was lost'),
        ('worker', signal.SIGTERM, 1, 'no usable worker'),
    ],
)
def test_no_ending_leaves_a_process_or_loses_a_verdict(
    workspace, cluster, victim, number, code, said
):
    (worker,) = cluster.add_workers(1)
    workspace.scripted('S.a', 'S.b child pid hang', mode='case', cluster_timeout=2)
    client = start(workspace, cluster)
    wait_until(lambda: len(workspace.log()) == 2)
    {'client': client, 'scheduler': cluster.scheduler, 'worker': worker}[victim].send_signal(
        number
    )
    answer = finish(client)
    wait_until(lambda: not any(map(is_alive, workspace.log())))
    assert answer.code == code
    if code > 0:
        assert answer.statuses == {'S.a': 'passed', 'S.b': 'cancelled'}
        assert said in ''.join(p['message'] for p in answer.problems if p['severity'] == 'error')


def test_a_worker_with_other_files_is_left_out_and_fixtures_keep_to_a_machine(
    workspace, make_cluster
):
    """Each worker is a machine of its own, with a network namespace, a name and a /run."""
    require('unshare', 'nsenter', 'ip')
    if subprocess.run(['unshare', '-Urn', 'true']).returncode:
        pytest.skip('this user may not make namespaces')
    workspace.script(*(f'S.c{n} need=/run/service' for n in range(6)))
    workspace.cmake(
        'add_test(up touch /run/service)\nadd_test(t ${BIN}/t)\n'
        'set_tests_properties(up PROPERTIES FIXTURES_SETUP service)\n'
        'set_tests_properties(t PROPERTIES FIXTURES_REQUIRED service)'
    )
    hub = 'ip link set lo up; ip link add hub type bridge; ip addr add 10.9.0.1/24 dev hub; '
    hub += 'ip link set hub up'
    cluster = make_cluster(
        '10.9.0.1', behind=['unshare', '-Urn', 'sh', '-ec', f'{hub}; exec "$@"', 'sh']
    )
    pid = cluster.scheduler.pid
    inside = ['nsenter', '--preserve-credentials', '-U', '-n', '-t', str(pid)]
    for n, change in ((2, ':'), (3, ':'), (4, f'mount --bind /bin/true {workspace.root}/bin/t')):
        join = (
            f'ip link set lo up; ip link add eth type veth peer name port{n} netns {pid}; '
            f'ip addr add 10.9.0.{n}/24 dev eth; ip link set eth up; '
            f'nsenter -n -t {pid} ip link set port{n} master hub up; '
            f'hostname machine{n}; mount -t tmpfs run /run; {change}; exec "$@"'
        )
        cluster.add_workers(
            1, host=f'10.9.0.{n}', behind=[*inside, 'unshare', '-num', 'sh', '-ec', join, 'sh']
        )
    answer = workspace.behind(*inside).run('--cluster', cluster.file, '--mode', 'case')
    assert answer.code == 0, answer.text
    assert {each['host'] for each in answer.results.values()} in ({'machine2'}, {'machine3'})
    (warning,) = answer.problems
    assert '10.9.0.4' in warning['message']
    assert 'bin/t differs' in warning['message']


def test_dasks_tls_settings_apply(workspace, make_cluster, monkeypatch, tmp_path):
    require('openssl')
    pem = str(tmp_path / 'key.pem')
    request = 'openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=tests'
    subprocess.run(
        [*request.split(), '-keyout', pem, '-out', pem], check=True, capture_output=True
    )
    for name in ('CA_FILE', 'SCHEDULER__CERT', 'WORKER__CERT', 'CLIENT__CERT'):
        monkeypatch.setenv(f'DASK_DISTRIBUTED__COMM__TLS__{name}', pem)
    cluster = make_cluster('127.0.0.1', '--protocol', 'tls')
    cluster.add_workers(1, '--protocol', 'tls')
    workspace.scripted('S.a')
    assert 'tls://' in cluster.file.read_text()
    assert workspace.run('--cluster', cluster.file).statuses == {'S.a': 'passed'}


def test_what_cannot_work_is_refused_by_name(workspace):
    workspace.scripted('S.a')
    for flag in (['-j', '2'], ['--watch'], ['--coverage', 'x']):
        answer = workspace.call('run', '--cluster', '127.0.0.1:1', *flag)
        assert (answer.code, f'{flag[0]} cannot be used' in answer.stderr) == (2, True)
    assert 'pip install distributed' in workspace.call('run', '--cluster', '127.0.0.1:1').stderr


def test_a_worker_replays_the_passes_that_it_has_seen(workspace, cluster):
    cluster.add_workers(1)
    workspace.scripted('S.a absent=broken')
    runs = [finish(start(workspace, cluster, '--cache')) for _ in range(2)]
    assert [each.results['S.a']['cached'] for each in runs] == [False, True]
    workspace.write('broken', '')
    assert finish(start(workspace, cluster, '--cache')).code == 1


def test_a_nannys_variables_do_not_reach_tests(workspace, cluster):
    cluster.add_workers(1, nanny=True, env={'MKL_NUM_THREADS': '7'})
    names = 'OMP_NUM_THREADS', 'PYTHONHASHSEED', 'MALLOC_TRIM_THRESHOLD_', 'DASK_PARENT'
    workspace.scripted('S.a env=MKL_NUM_THREADS ' + ' '.join(f'env={each}' for each in names))
    printed = workspace.run('--cluster', cluster.file).output_of('S.a').split()
    assert printed == ['MKL_NUM_THREADS=7', *(f'{each}=(unset)' for each in names)]
