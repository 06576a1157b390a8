"""Reads a package.xml."""

import importlib
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from gtest_explorer.system.observer import unobserved

_MAX_BYTES = 1024 * 1024


class BadManifest(Exception):
    pass


class Manifest(NamedTuple):
    name: str
    build_type: str
    # The packages and groups that it depends on, under any condition.
    needs: Sequence[str] = ()
    groups: Sequence[str] = ()


def read_manifest(path: str) -> Manifest:
    # Both are slow to import, and a discovery from the memo needs neither.
    unobserved(partial(importlib.import_module, 'catkin_pkg.package'))
    from xml.etree import ElementTree

    from catkin_pkg.package import InvalidPackage, parse_package_string

    try:
        if os.path.getsize(path) > _MAX_BYTES:
            raise BadManifest(f'larger than the limit of {_MAX_BYTES >> 20} MiB')
        content = Path(path).read_bytes()
        root = ElementTree.fromstring(content)
    except OSError as error:
        raise BadManifest(f'cannot be read: {error.strerror}') from None
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise BadManifest(f'not valid XML: {error}') from None
    if not re.fullmatch(r'\w[\w.-]*', name := root.findtext('name', '').strip()):
        raise BadManifest(f'<name> must hold a package name, not {name!r}')
    # colcon builds a package whose manifest is incomplete by whatever build file it has.
    build_type = 'cmake' if Path(path).with_name('CMakeLists.txt').exists() else ''
    with suppress(InvalidPackage, ValueError):
        package = parse_package_string(content, warnings=[])
        package.evaluate_conditions({'ROS_VERSION': '2', 'ROS_PYTHON_VERSION': '3'})
        build_type = package.get_build_type()
    texts = [(each.tag, (each.text or '').strip()) for each in root if each.tag != 'doc_depend']
    needs = [text for tag, text in texts if tag.endswith('depend')]
    return Manifest(name, build_type, needs, [t for tag, t in texts if tag == 'member_of_group'])
