"""Turn the virtual environment that runs this, full of ROS wheels, into a usable ROS prefix."""

import re
import shlex
import sys
import sysconfig
from importlib import metadata
from pathlib import Path

import numpy

PREFIX = Path(sys.prefix)
SITE = Path(sysconfig.get_path('purelib'))


def replace_build_machine_paths() -> None:
    tinyxml = next(SITE.glob('ros_*fast*.libs/libtinyxml2*'))
    replacements = {
        r'/opt/python/[^;"\s]*/numpy/_?core/include': numpy.get_include(),
        r'/opt/python/[^;"\s]*/include/python[\d.]+': sysconfig.get_path('include'),
        r'/usr/lib64/libtinyxml2\.so': str(tinyxml),
    }
    for file in (PREFIX / 'share').rglob('*.cmake'):
        original = text = file.read_text()
        for pattern, path in replacements.items():
            text = re.sub(pattern, path, text)
        if text != original:
            file.write_text(text)


def write_setup_scripts() -> None:
    libraries = [PREFIX / 'lib', *sorted(SITE.glob('ros_*.libs'))]
    prepended = {
        'PATH': str(PREFIX / 'bin'),
        'AMENT_PREFIX_PATH': str(PREFIX),
        'CMAKE_PREFIX_PATH': str(PREFIX),
        'LD_LIBRARY_PATH': ':'.join(map(str, libraries)),
    }
    lines = [
        f'case ":${name}:" in *:{shlex.quote(value)}:*) ;; '
        f'*) export {name}={shlex.quote(value)}"${{{name}:+:${name}}}" ;; esac'
        for name, value in prepended.items()
    ]
    distribution = 'jazzy' if metadata.version('ros-rclpy').startswith('7.') else 'kilted'
    # The second variable spares every Python process the wheels' restart for LD_LIBRARY_PATH.
    lines.append(
        'export GTEST_EXPLORER_WHEEL_ROS=1 _ROS_WHEELS_BOOTSTRAP_COMPLETE=1 '
        f'ROS_DISTRO={distribution} ROS_VERSION=2 ROS_PYTHON_VERSION=3'
    )
    for name in ('setup.sh', 'setup.bash', 'local_setup.sh', 'local_setup.bash'):
        (PREFIX / name).write_text('\n'.join(lines) + '\n')


if __name__ == '__main__':
    replace_build_machine_paths()
    write_setup_scripts()
