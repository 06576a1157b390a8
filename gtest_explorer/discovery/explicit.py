"""Adds the `executables` entries of the settings, which override registrations."""

import os
from typing import Any

from gtest_explorer import frameworks
from gtest_explorer.discovery.candidates import Candidate, Launch
from gtest_explorer.discovery.findings import Findings
from gtest_explorer.discovery.packages import PackageFinder
from gtest_explorer.model import Registration
from gtest_explorer.packages import Package
from gtest_explorer.plain_data import fields, replace
from gtest_explorer.settings.model import Executable, Settings

DEFAULT_GROUP = 'executables'


def with_entries(
    registered: list[Candidate], settings: Settings, finder: PackageFinder, findings: Findings
) -> list[Candidate]:
    """Return the candidates, with each entry in place of the registrations of its program."""
    added: list[Candidate] = []
    overridden: set[int] = set()
    for entry in settings.executables:
        subject = f'executables: {entry.id}'
        reason = finder.pruner.why_left_out(entry.path)
        if entry.package and entry.package not in finder.packages:
            reason = reason or finder.left_out.get(entry.package, '')
        if reason:
            findings.note(subject, f'left out: {reason}')
            continue
        program = os.path.realpath(entry.path)
        matches = [each for each in registered if each.real_program == program]
        matches = [each for each in matches if each.package.name == entry.package] or matches
        overridden.update(map(id, matches))
        # The entry is the way to run such a program without its launcher.
        matches = [each for each in matches if not each.launch.launched_files]
        inherited, differing = _common_launch(matches)
        if matches:
            names = ', '.join(each.name for each in matches)
            caveat = f'; they differ in {", ".join(differing)}, not inherited' if differing else ''
            findings.note(subject, f'overrides the registration of {names}{caveat}')
        package = _package(entry, matches, settings, finder)
        added.append(_candidate(entry, package, inherited, matches))
    return [each for each in registered if id(each) not in overridden] + added


def _common_launch(matches: list[Candidate]) -> tuple[dict[str, Any], list[str]]:
    """Return the fields on which the registrations agree, and the names of the others."""
    common, differing = {}, []
    for field in fields(Launch):
        values = {getattr(each.launch, field.name) for each in matches}
        if len(values) == 1:
            common[field.name] = values.pop()
        elif values:
            differing.append('environment' if field.name == 'changes' else field.name)
    return common, differing


def _package(
    entry: Executable, matches: list[Candidate], settings: Settings, finder: PackageFinder
) -> Package:
    owners = {each.package for each in matches}
    owner = finder.packages.get(entry.package or '') or (
        owners.pop() if len(owners) == 1 else None
    )
    name = entry.group or entry.package or (owner.name if owner else DEFAULT_GROUP)
    name = name.replace('/', '_')
    return replace(owner, name=name) if owner else Package(name, settings.root, '', False)


def _candidate(
    entry: Executable, package: Package, inherited: dict[str, Any], matches: list[Candidate]
) -> Candidate:
    launch = Launch(**{'cwd': os.path.dirname(entry.path), **inherited, 'program': entry.path})
    only = matches[0] if len(matches) == 1 else None
    candidate = Candidate(
        package,
        replace(launch, cwd=entry.cwd or launch.cwd),
        name=only.name if only and only.is_ament else entry.id,
        registrations=(Registration(),),
        framework=frameworks.DEFAULT,
        entry=entry,
    )
    if entry.args is not None:
        own = replace(candidate, launch=replace(candidate.launch, args=entry.args))
        candidate = own.read_by(frameworks.named(frameworks.DEFAULT))
    elif only:
        return replace(candidate, registrations=only.registrations)
    # Other tests may depend on the replaced ones by name.
    names = [each.name for match in matches for each in match.registrations] or ['']
    (own_registration,) = candidate.registrations
    return replace(
        candidate, registrations=tuple(replace(own_registration, name=n) for n in names)
    )
