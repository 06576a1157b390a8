"""Which ROS domain each process gets."""

import subprocess
import sys

import pytest

from gtest_explorer.system.domains.leases import lease_domain
from support.workspace import finish, wait_until

SHOW = 'env=ROS_DOMAIN_ID env=ROS_AUTOMATIC_DISCOVERY_RANGE env=ROS_LOCALHOST_ONLY'
NOTE_DOMAIN = 'shell=echo%20$ROS_DOMAIN_ID%20>>domains'


def variables(answer, name):
    return [line.partition('=')[2] for line in answer.output_of(name).split()]


def ros_package(workspace, *cases, properties=''):
    workspace.script(*cases)
    directory = 'WORKING_DIRECTORY ${BIN}/..'
    workspace.cmake(
        f'add_test(t ${{BIN}}/t)\nset_tests_properties(t PROPERTIES {directory} {properties})',
        package='arm',
    )


def test_each_process_of_a_ros_package_holds_a_domain_of_its_own(workspace):
    ros_package(workspace, *(f'S.{name} {SHOW} {NOTE_DOMAIN} log await=go' for name in 'abc'))
    env = {'ROS_DOMAIN_ID': '2', 'ROS_AUTOMATIC_DISCOVERY_RANGE': 'OFF', 'ROS_DISTRO': 'humble'}
    process = workspace.start('run', '--json', '--mode', 'case', '-j', 3, env=env)
    wait_until(lambda: len(workspace.log()) == 3)
    domains = {int(line) for line in (workspace.root / 'domains').read_text().split()}
    assert [lease_domain(each) for each in domains] == [None] * 3
    workspace.write('go', '')
    answer = finish(process)
    seen = [variables(answer, f'S.{name}') for name in 'abc']
    assert {int(each[0]) for each in seen} == domains - {0, 2}
    assert {tuple(each[1:]) for each in seen} == {('LOCALHOST', '1')}


@pytest.mark.parametrize('is_ros', [True, False])
def test_the_callers_domain_stays_on_request_and_outside_ros_packages(workspace, is_ros):
    (ros_package if is_ros else type(workspace).scripted)(workspace, f'S.a {SHOW}')
    answer = workspace.run(*['--no-ros-isolation'] * is_ros, env={'ROS_DOMAIN_ID': '7'})
    assert variables(answer, 'S.a')[0] == '7'


def test_a_registered_domain_is_kept_and_acts_as_a_lock(workspace):
    cases = (f'S.{name} {SHOW} log=in sleep=150 log=out' for name in 'ab')
    ros_package(workspace, *cases, properties='ENVIRONMENT ROS_DOMAIN_ID=42')
    answer = workspace.run('--mode', 'case', '-j', 2)
    assert variables(answer, 'S.a')[0] == '42'
    assert workspace.log() == ['in', 'out'] * 2


def test_work_waits_when_domains_run_out(workspace):
    ros_package(workspace, 'S.a log')
    workspace.list()
    # In a network of its own, where taking every domain starves no other test.
    hold = (
        'import socket, subprocess, sys\n'
        'ports = [socket.create_server(("", 32768 + n)) for n in range(1, 102)]\n'
        'run = subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE)\n'
        'run.stdout.readline()\n'
        'try: run.wait(1)\n'
        'except subprocess.TimeoutExpired: open("log.txt", "a").write("freed\\n")\n'
        'ports[50].close()\n'
        'sys.exit(run.wait())'
    )
    namespace = ('unshare', '--map-root-user', '--net')
    if subprocess.call([*namespace, 'true']):
        pytest.skip('this machine allows no network namespace')
    workspace.command = (*namespace, sys.executable, '-c', hold, *workspace.command)
    assert workspace.run().code == 0
    assert workspace.log() == ['freed', 'S.a']
