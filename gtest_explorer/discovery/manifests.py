"""Reads a package.xml."""

import os
import re
from contextlib import suppress
from pathlib import Path

from gtest_explorer.discovery.cache import Cache
from gtest_explorer.system.files import stamp

_MAX_BYTES = 1024 * 1024


class BadManifest(Exception):
    pass


def read_manifest(path: str, cache: Cache) -> tuple[str, str]:
    """Return the package's name and build type."""
    if not (known := cache.get(key := ('manifest', path))):
        stamps = {path: stamp(path)}
        cache.put(key, known := _parse(path), stamps)
    return known[0], known[1]


def _parse(path: str) -> tuple[str, str]:
    # Both are slow to import, and a discovery from the cache needs neither.
    from xml.etree import ElementTree

    from catkin_pkg.package import InvalidPackage, parse_package_string

    try:
        if os.path.getsize(path) > _MAX_BYTES:
            raise BadManifest(f'larger than the limit of {_MAX_BYTES >> 20} MiB')
        content = Path(path).read_bytes()
        name = ElementTree.fromstring(content).findtext('name', '').strip()
    except OSError as error:
        raise BadManifest(f'cannot be read: {error.strerror}') from None
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise BadManifest(f'not valid XML: {error}') from None
    if not re.fullmatch(r'\w[\w.-]*', name):
        raise BadManifest(f'<name> must hold a package name, not {name!r}')
    with suppress(InvalidPackage, ValueError):
        package = parse_package_string(content, warnings=[])
        package.evaluate_conditions({'ROS_VERSION': '2', 'ROS_PYTHON_VERSION': '3'})
        return name, package.get_build_type()
    # colcon builds a package whose manifest is incomplete by whatever build file it has.
    return name, 'cmake' if Path(path).with_name('CMakeLists.txt').exists() else ''
