"""Runs the steps of a build, and keeps the tests of a failed one from running."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from gtest_explorer.conditions import Environment
from gtest_explorer.discovery.builds.records import BuildRecords
from gtest_explorer.errors import Interrupted, UsageError
from gtest_explorer.events import Progress
from gtest_explorer.jobs import Ending
from gtest_explorer.model import Catalog, Problem, Severity, TargetState
from gtest_explorer.observations import Observation
from gtest_explorer.options import Selection
from gtest_explorer.packages import Package
from gtest_explorer.plain_data import dataclass, field, replace
from gtest_explorer.service.building.commands import Step, own_command, steps_for, underlays
from gtest_explorer.service.building.evidence import Evidence
from gtest_explorer.service.building.needs import needs_of
from gtest_explorer.service.building.output import BuildOutput
from gtest_explorer.service.building.scope import scope_of
from gtest_explorer.service.explorer import Explorer
from gtest_explorer.service.watch import wait_for_other_builds
from gtest_explorer.system.accesses import looking_once
from gtest_explorer.system.files import modified, text_of
from gtest_explorer.system.observing import observing
from gtest_explorer.text import some

# Make deletes a half-written file when it is interrupted, and must get the time to.
_STOP_SECONDS = 10.0


@dataclass
class Builder:
    explorer: Explorer
    progress: Progress
    # Once it is true, the build is stopped, and Interrupted is raised.
    should_stop: Callable[[], bool] = lambda: False
    # The paths that its builds were seen to write.
    written: set[str] = field(default_factory=set)

    def build(self, selection: Selection, catalog: Catalog) -> Catalog:
        """Build what the selection needs, and return the catalog after that.

        There, a package that could not be built has a problem, and no case.
        """
        tell = partial(self.progress.announce, 'Waiting for')
        if wait_for_other_builds(self.explorer, catalog, tell, self.should_stop):
            catalog = self.explorer.discover(selection)
        records = self.explorer.build_records(catalog)
        blocked: set[str] = set()
        problems: list[Problem] = []
        began = time.monotonic()
        if not (steps := self._plan(selection, records)):
            return catalog
        for step in steps:
            # Without its blocked packages, a step is still one command, or none.
            needs = [need for need in step.needs if need.package.id not in blocked]
            for each in steps_for(needs, records) if len(needs) < len(step.needs) else [step]:
                if failure := self._run(each, records):
                    blocked |= failure[0]
                    problems.append(failure[1])
        if not problems:
            self.progress.announce('Built', f'in {time.monotonic() - began:.1f} s')
        return _without(blocked, problems, self.explorer.build_records(self._discover(selection)))

    def _discover(self, selection: Selection) -> Catalog:
        self._check_for_stop()
        return self.explorer.discover(selection)

    def _plan(self, selection: Selection, records: BuildRecords) -> list[Step]:
        scope, evidence = scope_of(selection, records), evidence_of(self.explorer, records)
        with looking_once():  # All builds read the same compiler, headers and CMake modules.
            needs = needs_of(scope, records, evidence)
        steps = list(steps_for(needs, records))
        unknown = {t.workspace for t in records.catalog.targets if not records.package_of(t)}
        for name, settings in records.workspaces.items():
            has_packages = any(each.workspace == name for each in records.packages.values())
            has_step = any(step.settings is settings for step in steps)
            # Only build_command knows whether a program outside every package is fresh.
            if settings.build_command and not has_step and (name in unknown or not has_packages):
                steps.append(own_command((), settings))
        if not (steps or records.packages):
            raise UsageError(
                '--build finds no package or configured CMake build here; '
                'configure it once, or set build_command in the settings'
            )
        return steps

    def _run(self, step: Step, records: BuildRecords) -> tuple[set[str], Problem] | None:
        """Run a step. If it fails, return the ids of the packages to hold back, and why."""
        for need in step.needs:
            graph = records.graph(need.package)
            names = [graph.artifacts[each].cmake_target for each in need.artifacts]
            what = f'{some(names)} of {need.package.id}' if names else need.package.id
            self.progress.announce('Building', f'{what}: {need.why}')
        output, began = BuildOutput(), time.time_ns()
        fault, seen = self._execute(step, output)
        if any(each.lacked_privilege for each in (seen, *seen.groups.values())):
            fault, seen = self._execute(step, output := BuildOutput(), observed=False)
        self.written.update(w.path for each in (seen, *seen.groups.values()) for w in each.writes)
        packages = [need.package for need in step.needs]
        built = [p for p in packages if not fault or (step.is_colcon and _has_built(p, began))]
        evidence = evidence_of(self.explorer, records)
        if step.is_partial:
            for package in built:
                evidence.amend(package, seen, step.needs[0].changes)
        else:
            for package in packages:
                evidence.forget(package)
            evidence.keep(built, seen, is_colcon=step.is_colcon)
        if not fault:
            return None
        packages = [each for each in packages if each not in built] or packages
        # Without needs it is the workspace's own command, which may build anything.
        held = records.with_dependents(each.id for each in packages) if packages else {'*'}
        culprits = [p.id for p in packages if not {*records.direct_dependencies(p.id)} & held]
        message = f'the build {f"of {some(culprits)} " * bool(culprits)}failed, so no test of '
        message += f'{some(held) if packages else "the workspace"} runs: '
        message += output.first_error or f'{step.argv[0]} {fault}'
        return held, Problem(Severity.ERROR, '', message, output.diagnostics.text)

    def _execute(
        self, step: Step, output: BuildOutput, *, observed: bool = True
    ) -> tuple[str, Observation]:
        """Return how the step's command went wrong, or nothing; and what it did."""
        root, unseen = step.settings.root, Observation(why_incomplete='it was not observed')
        env = self.explorer.resolve(Environment(root, step.scripts)) | {'PYTHONUNBUFFERED': '1'}
        start = partial(self.explorer.supervisor.start, step.argv, root, env, use_pipe=True)
        self._check_for_stop()
        with ExitStack() as stack:
            try:
                watch = observing(
                    start, private=(f'{root}/log/',), with_groups=not step.is_partial
                )
                process, seen = stack.enter_context(watch) if observed else (start(), None)
            except OSError as error:
                return f'could not start: {error.strerror}', unseen
            with process:
                try:
                    for text in process.output():
                        for line in output.feed(text):
                            self.progress.show(line)
                        self._check_for_stop()
                except BaseException:
                    process.interrupt(_STOP_SECONDS)
                    raise
        list(output.feed('\n'))
        fault = str(Ending.of_code(process.code)) if process.code else ''
        return fault, seen.result() if seen else unseen

    def _check_for_stop(self) -> None:
        if self.should_stop():
            raise Interrupted('interrupted')


def evidence_of(explorer: Explorer, records: BuildRecords) -> Evidence:
    envs = {
        name: explorer.resolve(Environment(each.root, underlays(each)))
        for name, each in records.workspaces.items()
    }
    return Evidence(records, envs)


def _has_built(package: Package, since: int) -> bool:
    result = f'{package.build}/colcon_build.rc'
    return text_of(result).strip() == '0' and modified(result) > since


def _without(blocked: set[str], problems: list[Problem], records: BuildRecords) -> Catalog:
    """Return the catalog with the build's problems, and without the cases of blocked packages."""
    catalog = records.catalog
    held = {
        target.id
        for target in catalog.targets
        if '*' in blocked or ((package := records.package_of(target)) and package.id in blocked)
    }
    return replace(
        catalog,
        targets=tuple(
            replace(target, state=TargetState.BROKEN, cases=()) if target.id in held else target
            for target in catalog.targets
        ),
        # A blocked package's other problems are only effects of the failed build.
        problems=(*problems, *(p for p in catalog.problems if p.subject not in held | blocked)),
        advice='The build failed.' if problems else catalog.advice,
    )
