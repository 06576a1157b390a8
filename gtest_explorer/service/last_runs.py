"""What a watch knows of each target's last run, and so which targets are due again."""

import os
from collections.abc import Iterable, Iterator

from gtest_explorer.discovery.builds.records import BuildRecords
from gtest_explorer.events import Event, FilesWritten, JobFinished, TargetObserved
from gtest_explorer.inputs.contents import Inputs
from gtest_explorer.inputs.environments import command_of
from gtest_explorer.selection.affected import Reach
from gtest_explorer.system.files import digest, stamp


class LastRuns:
    """An observed target is due when an input has changed, and any other after a build or edit."""

    def __init__(self) -> None:
        # By target id: how it ran, on which build, and what it read.
        self._ran_as: dict[str, tuple[str, str]] = {}
        self._inputs: dict[str, Inputs] = {}
        self._due: dict[str, tuple[str, str]] = {}
        self._heard: dict[str, bytes] = {}
        # What the tests and builds write, with its stamp after they last did.
        self.outputs: dict[str, str] = {}
        self._folders: dict[str, str] = {}
        # How many processes of the last run went unobserved.
        self.unobserved = 0

    def forget(self) -> None:
        self._ran_as.clear()

    def due(self, records: BuildRecords, saved: Iterable[str]) -> set[str]:
        """Return the ids of the targets to run, now that those files have been saved."""
        self._due, reach = {}, Reach(records)
        for path in saved:
            reach.add_file(path)
        for target in (each for each in records.catalog.targets if each.cases):
            env = sorted(command_of(target).env.items())
            program = stamp(target.command.program), target.binary.cases_digest
            manner = digest(target.settings_fingerprint, program, env)
            build = digest(target.fingerprint, records.build_times(target))
            then = self._ran_as.get(target.id, ('', ''))
            if inputs := self._inputs.get(target.id):
                has_changed = any(self._changes_in(inputs))
            else:
                has_changed = then[1] != build or bool(reach.why(target))
            if has_changed or then[0] != manner:
                self._due[target.id] = manner, build
                self._ran_as.pop(target.id, None)
        current = self._ran_as.keys() & records.catalog.targets_by_id.keys()
        self._inputs = {id_: each for id_, each in self._inputs.items() if id_ in current}
        self._heard, self.unobserved = {}, 0
        self.outputs = {path: each for path, each in self.outputs.items() if each}
        return set(self._due)

    def hear(self, batches: Iterable[list[Event]]) -> Iterator[list[Event]]:
        """Pass on the events of a run."""
        for batch in batches:
            for event in batch:
                if type(event) is FilesWritten:
                    self.outputs |= dict.fromkeys(event.paths, '')
                elif type(event) is TargetObserved and event.inputs is not None:
                    self._heard[event.target_id] = event.inputs
                self.unobserved += (type(event) is JobFinished) - (type(event) is FilesWritten)
            yield batch
        self.note_outputs(self.outputs)

    def note_outputs(self, paths: Iterable[str]) -> None:
        self.outputs |= {path: stamp(path) for path in paths}
        self._folders = {each: stamp(each) for each in map(os.path.dirname, self.outputs)}

    def note_end(self) -> None:
        """Take the due targets as run."""
        self._ran_as |= self._due
        self._inputs |= {id_: Inputs.of(each, lambda _: True) for id_, each in self._heard.items()}

    def changes(self) -> Iterator[str]:
        return (path for each in self._inputs.values() for path in self._changes_in(each))

    def is_own_output(self, path: str) -> bool:
        """Return whether a file or folder is just as the tests and builds have left it."""
        path = os.path.normpath(path)
        return self.outputs.get(path, self._folders.get(path)) == stamp(path)

    def _changes_in(self, inputs: Inputs) -> Iterator[str]:
        return (each.path for each in inputs.changes() if not self.is_own_output(each.path))
