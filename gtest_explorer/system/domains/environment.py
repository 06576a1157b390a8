"""The environment variables that keep a ROS process in its domain and on this machine."""

import os
import re
from collections.abc import Collection, Mapping
from contextlib import suppress

from gtest_explorer.system.files import text_of

RMW_VARIABLE = 'RMW_IMPLEMENTATION'
# Each of these leads a node to other machines, whatever its domain.
_REACHING_OUT = ('ROS_STATIC_PEERS', 'ROS_DISCOVERY_SERVER', 'ROS_SUPER_CLIENT', 'ROS2_EASY_MODE')
# SROS 2 grants its permissions for one domain, so they do not hold in a leased one.
_SECURITY = ('ENABLE', 'STRATEGY', 'KEYSTORE', 'ENCLAVE_OVERRIDE')
# Without multicast, as on loopback, Cyclone admits 9 processes to a domain. Its ports hold 120.
_MORE_PARTICIPANTS = (
    '<Discovery><MaxAutoParticipantIndex>119</MaxAutoParticipantIndex></Discovery>'
)
# Zenoh's usual router listens on every interface, so peers find each other on loopback instead.
_ZENOH_ON_LOOPBACK = (
    'mode="peer";connect/endpoints=[];listen/endpoints=["tcp/127.0.0.1:0"];'
    'scouting/multicast/enabled=true;scouting/multicast/interface="lo"'
)


def isolated(env: Mapping[str, str], domain: int | None, keep: Collection[str]) -> dict[str, str]:
    """Return a test's environment in `domain`, with discovery on this machine. `keep` stays."""
    if domain is None:
        return dict(env)
    changes = {'ROS_DOMAIN_ID': str(domain), **_dds_on_this_machine(env)}
    changes |= {f'ROS_SECURITY_{name}': '' for name in _SECURITY}
    if 'ROS_AUTOMATIC_DISCOVERY_RANGE' in keep and not _predates_discovery_range(env):
        changes['ROS_LOCALHOST_ONLY'] = ''  # It would take precedence.
    result = dict(env)
    for name, value in changes.items():
        if name not in keep:
            result[name] = value
            if not value:
                del result[name]
    return result


def discovery_variables(env: Mapping[str, str], *, remote: bool) -> dict[str, str]:
    """Return what to set for a server or its panel. ROS takes an empty variable as unset."""
    if remote:
        return {'ROS_AUTOMATIC_DISCOVERY_RANGE': 'SUBNET', 'ROS_LOCALHOST_ONLY': ''}
    variables = _dds_on_this_machine(env)
    if _middleware(env) == 'rmw_zenoh_cpp':
        overrides = filter(None, (env.get('ZENOH_CONFIG_OVERRIDE'), _ZENOH_ON_LOOPBACK))
        variables |= {
            'ZENOH_CONFIG_OVERRIDE': ';'.join(overrides),
            'ZENOH_ROUTER_CHECK_ATTEMPTS': '-1',
        }
    return variables


def can_meet_confined_nodes(env: Mapping[str, str]) -> bool:
    """Return whether a node with this environment finds one that has `discovery_variables`."""
    if env.get('ROS_DISCOVERY_SERVER') or env.get('ROS2_EASY_MODE'):
        return False
    if _middleware(env) == 'rmw_zenoh_cpp':
        return _ZENOH_ON_LOOPBACK in env.get('ZENOH_CONFIG_OVERRIDE', '')
    return (
        not _dds_on_this_machine(env)['ROS_LOCALHOST_ONLY'] or env.get('ROS_LOCALHOST_ONLY') == '1'
    )


def installed_middlewares(env: Mapping[str, str]) -> list[str]:
    """Return their names, from the ament index."""
    prefixes = filter(None, env.get('AMENT_PREFIX_PATH', '').split(':'))
    folders = (f'{each}/share/ament_index/resource_index/rmw_typesupport' for each in prefixes)
    names = {name for each in filter(os.path.isdir, folders) for name in os.listdir(each)}
    return sorted(names - {'rmw_implementation'})


def _dds_on_this_machine(env: Mapping[str, str]) -> dict[str, str]:
    variables = dict.fromkeys(_REACHING_OUT, '') | {
        'ROS_AUTOMATIC_DISCOVERY_RANGE': 'LOCALHOST',
        # Later distributions print a warning about this one.
        'ROS_LOCALHOST_ONLY': '1' if _predates_discovery_range(env) else '',
    }
    if _middleware(env) == 'rmw_cyclonedds_cpp':
        uri = env.get('CYCLONEDDS_URI', '')
        variables['CYCLONEDDS_URI'] = f'{_MORE_PARTICIPANTS},{uri}'
        # The variable adds loopback to the interfaces named there, and fails if it is among them.
        if _chooses_interfaces(uri):
            variables['ROS_LOCALHOST_ONLY'] = ''
    return variables


def _predates_discovery_range(env: Mapping[str, str]) -> bool:
    """Return whether this is Humble or older. An unknown distribution might be."""
    return env.get('ROS_DISTRO', '') < 'iron'


def _middleware(env: Mapping[str, str]) -> str:
    """Return what ROS would load: the chosen one, else Fast DDS, else what is installed."""
    if chosen := env.get(RMW_VARIABLE):
        return chosen
    prefixes = env.get('AMENT_PREFIX_PATH', '').split(':')
    for name in ('rmw_fastrtps_cpp', 'rmw_cyclonedds_cpp'):
        # Underlays come last, and hold the middleware.
        if any(os.path.exists(f'{each}/lib/lib{name}.so') for each in reversed(prefixes)):
            return name
    return ''


def _chooses_interfaces(cyclone_uri: str) -> bool:
    """The variable holds XML and the names of XML files, separated by commas."""
    texts = [cyclone_uri]
    for part in cyclone_uri.split(','):
        with suppress(OSError):  # Cyclone reports a file that it cannot read.
            texts.append(text_of(part.strip().removeprefix('file://')))
    return '<networkinterface' in re.sub(r'(?s)<!--.*?-->', '', ''.join(texts)).lower()
