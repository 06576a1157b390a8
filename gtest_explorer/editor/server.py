"""The methods that an editor calls. docs/editor-protocol.md describes them."""

import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from gtest_explorer.editor.following import Follower
from gtest_explorer.editor.messages import coverage_json, node_json, request_in, texts_in
from gtest_explorer.editor.rpc import Call, Connection
from gtest_explorer.errors import ExitCode, Interrupted, UsageError
from gtest_explorer.events import RunHandle
from gtest_explorer.invocations import command_line
from gtest_explorer.model import Catalog
from gtest_explorer.options import DEFAULT_BUDGET, Selection
from gtest_explorer.plain_data import replace
from gtest_explorer.reporting import json_output
from gtest_explorer.reporting.json_output import Json
from gtest_explorer.selection.grouping import build_tree
from gtest_explorer.selection.selector import only_case
from gtest_explorer.service.building.builder import Builder
from gtest_explorer.service.explorer import Explorer
from gtest_explorer.service.keeper import CatalogKeeper
from gtest_explorer.service.local import LocalService


class EditorServer:
    def __init__(self, explorer: Explorer, connection: Connection) -> None:
        self._explorer = explorer
        self._connection = connection
        self._keeper = CatalogKeeper(explorer, lambda _: connection.notify('changed'))
        self._building, self._starting = threading.Lock(), threading.Lock()

    def serve(self) -> None:
        """Return when the input has ended, and all work with it."""
        methods = self.list, self.run, self.debug, self.watch, self.diagnose
        self._keeper.start()
        try:
            self._connection.serve({each.__name__: each for each in methods})
        finally:
            self._keeper.close()
            self._connection.wait_for_answers()

    def list(self, call: Call) -> Json:
        selection, options = request_in(call.params)
        catalog = self._keeper.revision_for(
            selection, refresh=bool(call.params.get('refresh'))
        ).catalog
        listing = self._explorer.list(catalog, selection, failed_only=options.failed_only)
        stale = LocalService(self._explorer).stale_files(catalog)
        return {
            'version': json_output.VERSION,
            'tree': [node_json(each, stale) for each in build_tree(listing)],
            'problems': list(map(json_output.problem_json, listing.problems)),
            'advice': listing.advice,
            'explanation': [f'{each.subject}: {each.text}' for each in listing.notes],
        }

    def run(self, call: Call) -> Json:
        (selection, options), follower = request_in(call.params), Follower(self._connection, call)
        catalog = self._catalog_for(selection)
        catalog = self._built(selection, catalog, follower, call) if options.build else catalog
        service, more = LocalService(self._explorer, catalog), Json()
        with ExitStack() as stack:
            if call.params.get('coverage'):
                folder = stack.enter_context(self._explorer.supervisor.scratch())
                stack.callback(lambda: more.update(coverage=coverage_json(folder / 'lcov.info')))
                measured = replace(options, coverage=str(folder))
                options = stack.enter_context(
                    service.measuring(selection, measured, lambda _: None)
                )
            code = self._follow(lambda: service.start(selection, options), follower, call)
        is_stale = code is ExitCode.FAILED and self._is_stale(selection, catalog)
        return {'exit_code': int(code), 'stale': is_stale, **more}

    def debug(self, call: Call) -> Json:
        (selection, options), follower = request_in(call.params), Follower(self._connection, call)
        catalog = self._catalog_for(selection)
        if options.build or self._is_stale(selection, catalog):
            catalog = self._built(selection, catalog, follower, call)
        service = LocalService(self._explorer, catalog)

        def launch(configuration: Json, should_stop: Callable[[], bool]) -> int | None:
            token = call.params.get('token')
            code = self._connection.ask(
                'launch', should_stop, token=token, configuration=configuration
            )
            return code if type(code) is int else None

        adapters, after = texts_in(call.params, 'adapters'), texts_in(call.params, 'after')
        code = self._follow(
            lambda: service.debug_in_editor(selection, after, options, adapters, launch),
            follower,
            call,
        )
        return {'exit_code': int(code), 'stale': False}

    def watch(self, call: Call) -> Json:
        selection, options = request_in(call.params)
        follower = Follower(self._connection, call)
        code = LocalService(self._explorer).watch(selection, options, follower, refresh=False)
        return {'exit_code': int(code), 'stale': False}

    def diagnose(self, call: Call) -> Json:
        selection, options = request_in(call.params)
        if type(budget := call.params.get('budget', DEFAULT_BUDGET)) is not int or budget < 1:
            raise UsageError('budget must be a positive number of seconds')
        case = only_case(self._explorer.list(self._catalog_for(selection), selection))
        found = LocalService(self._explorer).diagnose(
            case, selection, options, budget, Follower(self._connection, call), call.stop.is_set
        )
        answer = json_output.diagnosis_json(found, command_line('run', *found.reproduce))
        return {**answer, 'after': found.debug_after, 'seed': found.seed or None}

    def _catalog_for(self, selection: Selection) -> Catalog:
        return self._keeper.revision_for(selection).catalog

    def _built(
        self, selection: Selection, catalog: Catalog, follower: Follower, call: Call
    ) -> Catalog:
        with self._building:
            built = Builder(self._explorer, follower, call.stop.is_set).build(selection, catalog)
        if built is not catalog:
            self._connection.notify('changed')
        return built

    def _is_stale(self, selection: Selection, catalog: Catalog) -> bool:
        chosen = replace(catalog, targets=self._explorer.list(catalog, selection).targets)
        return bool(LocalService(self._explorer).stale_files(chosen))

    def _follow(self, start: Callable[[], RunHandle], follower: Follower, call: Call) -> ExitCode:
        def start_in_turn() -> Any:
            with self._starting:
                if call.stop.is_set():
                    raise Interrupted('the request was cancelled')
                return start()

        code = follower.follow(start_in_turn, call.stop.is_set)
        return ExitCode.INTERRUPTED if call.stop.is_set() else code
