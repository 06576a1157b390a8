"""Completes a candidate with the workspace's settings and environment."""

import os

from gtest_explorer.conditions import Conditions, RosNeeds, Timeout
from gtest_explorer.discovery.ament import find_isolator
from gtest_explorer.discovery.candidates import Candidate
from gtest_explorer.discovery.findings import Findings
from gtest_explorer.discovery.setup_scripts import SetupScripts
from gtest_explorer.frameworks import CALLERS_VARIABLES, is_disabled_by_name
from gtest_explorer.frameworks.whole import as_skipped
from gtest_explorer.inputs.environments import Environments, changes_from
from gtest_explorer.model import Binary, Command, Sources, Target, TargetState
from gtest_explorer.plain_data import dataclass, replace
from gtest_explorer.settings.model import Settings
from gtest_explorer.system.domains.leases import domain_of
from gtest_explorer.system.files import digest, exists, stamp


@dataclass(frozen=True)
class TargetMaker:
    """Makes the targets of one workspace, still without their cases."""

    settings: Settings
    workspace: str
    # What every id starts with: the workspace, where there are several.
    prefix: str
    environments: Environments
    scripts: SetupScripts

    def make(self, candidate: Candidate, findings: Findings, suffix: str = '') -> Target:
        settings, launch, entry = self.settings, candidate.launch, candidate.entry
        name = candidate.name + suffix
        id_ = f'{self.prefix}{candidate.package.name}/{name}'
        own = changes_from(settings.env) + (changes_from(entry.env) if entry else ())
        # Discovery has read the registration's, and would not know what these choose.
        changes = launch.changes + tuple(c for c in own if c.name not in CALLERS_VARIABLES)
        environment = replace(
            self.scripts.environment_of(candidate.package, findings), changes=changes
        )
        env = self.environments.resolve(environment)
        state, reason = TargetState.BROKEN, ''
        with findings.looking_at(id_):
            state, reason = _state(candidate)
        isolator = find_isolator(env) if launch.runner_wraps else ''
        if launch.runner_wraps and not isolator and state is TargetState.READY:
            state = TargetState.BROKEN
            findings.error(id_, "ament's run_rmw_isolated is not on AMENT_PREFIX_PATH; source ROS")
        elif state is TargetState.UNBUILT and not suffix:
            findings.unbuilt(id_, reason)
        elif state is TargetState.SKIPPED:
            findings.note(id_, f'not run: {reason}')
        isolate = True if candidate.package.is_ros else None
        opts_out_of_lease = 'ROS_DOMAIN_ID' in env or 'DISABLE_ROS_ISOLATION' in env
        ros = RosNeeds(
            isolate=isolate if settings.ros_isolation is None else settings.ros_isolation,
            own_variables=frozenset(change.name for change in changes if change.name in env),
            domain=domain_of(env),
            runner_leases=launch.runner_leases and not opts_out_of_lease,
            runner_wrapper=isolator,
        )
        conditions = Conditions(environment, self._timeout(candidate), launch.rules, ros)
        source = os.path.realpath(candidate.package.source)
        sources = Sources(
            folders=(launch.cwd, os.path.dirname(launch.program), source, settings.root),
            moved=tuple(sorted(settings.source_map.items(), key=lambda pair: -len(pair[0]))),
        )
        target = Target(
            id=id_,
            workspace=self.workspace,
            package=candidate.package.name,
            name=name,
            command=Command(launch.program, launch.args, launch.cwd, launcher=launch.launcher),
            state=state,
            labels=launch.labels,
            grouping=entry.grouping if entry else settings.grouping,
            source_directory=source,
            registrations=candidate.registrations,
            conditions=conditions,
            binary=Binary(
                candidate.framework,
                sources,
                launched_files=launch.launched_files,
                kind=candidate.kind,
            ),
            settings_fingerprint=self._fingerprint(candidate, conditions),
        )

        return as_skipped(target, reason) if state is TargetState.SKIPPED else target

    def _fingerprint(self, candidate: Candidate, conditions: Conditions) -> str:
        launch, settings = candidate.launch, self.settings
        # The order of a set differs between processes.
        rules = [sorted(v) if isinstance(v, frozenset) else v for v in vars(launch.rules).values()]
        return digest(
            (launch.launcher, launch.program, launch.args, launch.cwd),
            [(each.filter, each.disabled) for each in candidate.registrations],
            (conditions.environment.changes, conditions.timeout, rules),
            (settings.overrides, settings.ros_isolation, settings.run_disabled),
            [(script, stamp(script)) for script in settings.setup_scripts],
        )

    def _timeout(self, candidate: Candidate) -> Timeout:
        if candidate.entry and candidate.entry.timeout is not None:
            return Timeout(float(candidate.entry.timeout), "the executables entry's timeout")
        if self.settings.timeout is not None:
            return Timeout(float(self.settings.timeout), "the settings' timeout")
        return candidate.launch.timeout or Timeout()


def _state(candidate: Candidate) -> tuple[TargetState, str]:
    """Return the target's state, and the reason if it is not ready."""
    program = candidate.launch.program
    if candidate.state is TargetState.SKIPPED:
        return candidate.state, candidate.reason
    # Cases that are disabled by their names stay listed, for --run-disabled.
    if all(
        r.disabled and r.filter and not is_disabled_by_name(r.filter)
        for r in candidate.registrations
    ):
        return TargetState.SKIPPED, 'disabled in CTest'
    if not os.path.isabs(program):
        return candidate.state, candidate.reason
    if not exists(program):
        return TargetState.UNBUILT, f'not built: there is no {program}'
    # CTest may have missed a binary that has appeared since, and then left out its arguments.
    return candidate.state, f'not built: {program} is not executable yet'
