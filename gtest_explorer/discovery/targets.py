"""Completes a candidate with the workspace's settings and environment."""

import os
from collections.abc import Mapping
from dataclasses import dataclass

from gtest_explorer.discovery.ament import find_isolator
from gtest_explorer.discovery.candidates import Candidate
from gtest_explorer.discovery.environment import apply_changes, changes_from
from gtest_explorer.discovery.findings import Findings
from gtest_explorer.gtest.flags import clean_environment
from gtest_explorer.model import Command, RosNeeds, Sources, Target, TargetState, Timeout
from gtest_explorer.settings.model import Settings
from gtest_explorer.system.files import digest, exists


@dataclass(frozen=True)
class TargetMaker:
    settings: Settings
    workspace: str
    prefix: str
    env: Mapping[str, str]

    def make(self, candidate: Candidate, findings: Findings, suffix: str = '') -> Target:
        settings, launch, entry = self.settings, candidate.launch, candidate.entry
        name = candidate.name + suffix
        id_ = f'{self.prefix}{candidate.package.name}/{name}'
        changes = launch.changes + changes_from(settings.env)
        changes += changes_from(entry.env) if entry else ()
        env = clean_environment(apply_changes(self.env, changes))
        state, reason = TargetState.BROKEN, ''
        with findings.looking_at(id_):
            state, reason = _state(candidate)
        isolator = find_isolator(env) if launch.runner_wraps else ''
        if launch.runner_wraps and not isolator and state is TargetState.READY:
            state = TargetState.BROKEN
            findings.error(id_, "ament's run_rmw_isolated is not on AMENT_PREFIX_PATH; source ROS")
        elif state is TargetState.UNBUILT and not suffix:
            findings.warn(id_, reason, unbuilt=True)
        elif state is TargetState.SKIPPED:
            findings.note(id_, f'not run: {reason}')
        isolate = True if candidate.package.is_ros else None
        source = os.path.realpath(candidate.package.source)
        timeout = self._timeout(candidate)
        return Target(
            id=id_,
            workspace=self.workspace,
            package=candidate.package.name,
            name=name,
            command=Command(launch.program, launch.args, launch.cwd, env, launch.launcher),
            state=state,
            filters=candidate.filters,
            disabled_filters=candidate.disabled_filters,
            ctest_names=frozenset(candidate.ctest_names),
            labels=launch.labels,
            timeout=timeout,
            rules=launch.rules,
            ros=RosNeeds(
                isolate=isolate if settings.ros_isolation is None else settings.ros_isolation,
                own_variables=frozenset(change.name for change in changes if change.name in env),
                runner_leases=launch.runner_leases,
                runner_wrapper=isolator,
            ),
            grouping=entry.grouping if entry else settings.grouping,
            source_directory=source,
            sources=Sources(
                folders=(launch.cwd, os.path.dirname(launch.program), source, settings.root),
                moved=tuple(sorted(settings.source_map.items(), key=lambda pair: -len(pair[0]))),
            ),
            # Listing adds the binary and its libraries.
            fingerprint=digest(
                launch.program,
                launch.args,
                launch.launcher,
                launch.cwd,
                changes,
                candidate.filters,
                timeout,
                [
                    sorted(v) if isinstance(v, frozenset) else v
                    for v in vars(launch.rules).values()
                ],
                settings.overrides,
                settings.ros_isolation,
                settings.run_disabled,
                [(script, findings.inputs.get(script)) for script in settings.setup_scripts],
            ),
        )

    def _timeout(self, candidate: Candidate) -> Timeout:
        for seconds, source in (
            (
                candidate.entry.timeout if candidate.entry else None,
                "the executables entry's timeout",
            ),
            (self.settings.timeout, "the settings' timeout"),
            (candidate.launch.timeout, "the registration's TIMEOUT"),
        ):
            if seconds is not None:
                return Timeout(float(seconds), source)
        return Timeout()


def _state(candidate: Candidate) -> tuple[TargetState, str]:
    program = candidate.launch.program
    if candidate.state is TargetState.SKIPPED:
        return candidate.state, candidate.reason
    only_disabled = candidate.disabled_filters and not candidate.filters
    if only_disabled and not any('DISABLED_' in each for each in candidate.disabled_filters):
        return TargetState.SKIPPED, 'disabled in CTest'
    if not os.path.isabs(program):
        return candidate.state, candidate.reason
    if not exists(program):
        return TargetState.UNBUILT, f'not built: there is no {program}'
    # CTest may have missed a binary that has appeared since, and then left out its arguments.
    return candidate.state, f'not built: {program} is not executable yet'
