"""The variables that confine tests and servers, for each distribution and middleware."""

import pytest

from gtest_explorer.system.domains.environment import (
    can_meet_confined_nodes,
    discovery_variables,
    isolated,
)

CYCLONE = {'ROS_DISTRO': 'humble', 'RMW_IMPLEMENTATION': 'rmw_cyclonedds_cpp'}
LOOPBACK = '<General><Interfaces><NetworkInterface name="lo"/></Interfaces></General>'


@pytest.mark.parametrize(('distribution', 'value'), [('humble', '1'), ('', '1'), ('jazzy', None)])
def test_only_humble_gets_the_deprecated_variable(distribution, value):
    env = {'ROS_DISTRO': distribution, 'ROS_LOCALHOST_ONLY': '0'}
    assert isolated(env, 7, ()).get('ROS_LOCALHOST_ONLY') == value
    assert discovery_variables(env, remote=False)['ROS_LOCALHOST_ONLY'] == (value or '')
    assert discovery_variables(env, remote=True)['ROS_LOCALHOST_ONLY'] == ''


@pytest.mark.parametrize(
    'name', ['ROS2_EASY_MODE', 'ROS_DISCOVERY_SERVER', 'ROS_STATIC_PEERS', 'ROS_SECURITY_ENABLE']
)
def test_a_variable_that_defeats_isolation_stays_only_if_it_was_registered(name):
    assert name not in isolated({name: 'x'}, 7, ())
    assert isolated({name: 'x'}, 7, [name])[name] == 'x'


def test_a_server_keeps_its_security():
    assert 'ROS_SECURITY_ENABLE' not in discovery_variables(
        {'ROS_SECURITY_ENABLE': 'true'}, remote=False
    )


def test_cyclone_is_not_told_twice_to_use_loopback(tmp_path):
    (tmp_path / 'named.xml').write_text(LOOPBACK)
    (tmp_path / 'commented.xml').write_text(f'<!-- {LOOPBACK} -->')
    uris = LOOPBACK, f'file://{tmp_path}/named.xml', f'{tmp_path}/commented.xml'
    confined = [isolated({**CYCLONE, 'CYCLONEDDS_URI': uri}, 7, ()) for uri in uris]
    assert [env.get('ROS_LOCALHOST_ONLY') for env in confined] == [None, None, '1']
    assert confined[0]['CYCLONEDDS_URI'].endswith(
        f'119</MaxAutoParticipantIndex></Discovery>,{LOOPBACK}'
    )


@pytest.mark.parametrize(
    'env',
    [
        {'ROS_DISTRO': 'humble'},
        {'ROS_DISTRO': 'jazzy', 'ROS_DISCOVERY_SERVER': '127.0.0.1:11811'},
        {'ROS_DISTRO': 'kilted', 'RMW_IMPLEMENTATION': 'rmw_zenoh_cpp'},
    ],
)
def test_some_nodes_meet_a_confined_one_only_when_confined_themselves(env):
    assert not can_meet_confined_nodes(env)
    assert can_meet_confined_nodes(env | discovery_variables(env, remote=False))
