"""The server's requests that may take long: to list, build, diagnose or export."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import gtest_explorer.msg as msg
import gtest_explorer.srv as srv
from gtest_explorer.errors import ExplorerError, Interrupted, UsageError
from gtest_explorer.history.pruning import KEPT_RUNS
from gtest_explorer.history.texts import story_text
from gtest_explorer.model import Catalog
from gtest_explorer.options import DEFAULT_BUDGET, RunOptions, Selection
from gtest_explorer.plain_data import dataclass, field
from gtest_explorer.reporting.files import with_ending
from gtest_explorer.reporting.junit import junit_xml
from gtest_explorer.reporting.page.render import html_page
from gtest_explorer.reporting.reruns import Reruns
from gtest_explorer.ros import to_messages
from gtest_explorer.ros.requests import read
from gtest_explorer.ros.to_messages import wire, wires
from gtest_explorer.service.building.builder import Builder
from gtest_explorer.service.diagnosis.diagnoser import diagnose
from gtest_explorer.service.explorer import Explorer
from gtest_explorer.service.keeper import CatalogKeeper
from gtest_explorer.service.local import LocalService
from gtest_explorer.system.futures import ThreadPool

_MAX_BUDGET = 24 * 3600


@dataclass(eq=False)
class Work:
    """One request to run or diagnose, until its run has started. It publishes its progress."""

    id: str
    publisher: Any
    stop: threading.Event = field(default_factory=threading.Event)

    def announce(self, word: str, text: str) -> None:
        self.publisher.publish(msg.Progress(work_id=self.id, word=word, text=wire(text)))

    def show(self, line: str) -> None:
        self.announce('', line)

    def check(self) -> None:
        if self.stop.is_set():
            raise Interrupted('the request was cancelled')


class Works:
    """Each method takes a request, and may take long."""

    def __init__(
        self, explorer: Explorer, keeper: CatalogKeeper, publisher: Any, *, can_build: bool
    ) -> None:
        self._explorer = explorer
        self._service = LocalService(explorer)
        self._keeper = keeper
        self._publisher = publisher
        self._can_build = can_build
        self._active: list[Work] = []
        self._building = threading.Lock()

    def cancel(self, work_id: str) -> int:
        """Stop the work with that id, or all if it is empty. Return how many there were."""
        chosen = [each for each in list(self._active) if work_id in ('', each.id)]
        for each in chosen:
            each.stop.set()
        return len(chosen)

    def find(self, request: Any) -> Any:
        named = read(request, ('refresh', 'namespaces'))
        revision = self._keeper.revision_for(named.selection, refresh='refresh' in named.others)
        listing = self._explorer.list(
            revision.catalog,
            named.selection,
            namespaces='namespaces' in named.others,
            failed_only=named.options.failed_only,
        )
        response = (srv.Find if hasattr(request, 'options') else srv.Discover).Response(
            accepted=True, revision=revision.number
        )
        to_messages.fill_listing(response, listing)
        return response

    def accept(
        self, pool: ThreadPool, handle: Callable[[Any, Work], Any], request: Any
    ) -> 'Future[Any]':
        """Queue a request. It can now be cancelled, also while it waits for a discovery."""
        self._active.append(work := Work(getattr(request, 'work_id', ''), self._publisher))
        answer = pool.submit(handle, request, work)
        answer.add_done_callback(lambda _: self._active.remove(work))
        return answer

    def catalog_for(self, selection: Selection, options: RunOptions, work: Work) -> Catalog:
        """Return the catalog that a run starts from, after a build if it asks for one."""
        if options.build and not self._can_build:
            raise UsageError('this server does not build; start it with allow_build:=true')
        catalog = self._keeper.revision_for(selection).catalog
        if options.build:
            with self._building:
                catalog = Builder(self._explorer, work, work.stop.is_set).build(selection, catalog)
        work.check()
        return catalog

    def diagnose(self, request: Any, work: Work) -> Any:
        named = read(request, ('budget',))
        budget = named.others.get('budget', str(DEFAULT_BUDGET))
        if not (budget.isdecimal() and len(budget) < 9 and 0 < int(budget) <= _MAX_BUDGET):
            raise UsageError(f'the budget must be from 1 to {_MAX_BUDGET} seconds')
        catalog = self._keeper.revision_for(named.selection).catalog
        if not (case := catalog.cases_by_id.get(request.id)):
            raise UsageError(f'no case has the id {request.id!r}')
        found = diagnose(
            self._explorer, catalog, case, named.options, int(budget), work, work.stop.is_set
        )
        return srv.Diagnose.Response(
            accepted=True,
            message=wire(found.sentence),
            cause=found.cause.value,
            confirmed=found.is_confirmed,
            tries=found.tries,
            failures=found.failures,
            culprits=wires(found.culprits),
            reproduce=wires(found.reproduce),
        )

    def describe(self, request: Any) -> Any:
        named = read(request, ('stale', 'outdated', 'commands'))
        response = srv.Describe.Response(accepted=True)
        if 'stale' in named.others:
            response.stale = _notes(
                self._service.stale_files(self._keeper.revision_for(named.selection).catalog)
            )
        if 'outdated' in named.others:
            pairs = self._service.outdated_runs(self._keeper.revision_for(named.selection).catalog)
            response.stale = [msg.Note(subject=wire(id_), text=run_id) for id_, run_id in pairs]
        if 'commands' in named.others:
            runs = self._service.overview(runs=KEPT_RUNS).runs
            response.commands = _notes({run.run_id: run.invocation.command for run in runs})
        return response

    def export(self, request: Any) -> Any:
        given = read(request, ('format', 'case')).others
        if 'case' in given:
            story = self._service.story(given['case'])
            return srv.Export.Response(accepted=True, text=story_text(story))
        format_ = given.get('format', 'html')
        if format_ not in ('html', 'junit'):
            raise UsageError(f'the format must be html or junit, not {format_!r}')
        if not (run := self._service.stored_run(request.run_id)):
            raise ExplorerError(f'no run is stored with the id {request.run_id!r}')
        run, reruns = with_ending(run), Reruns(run.summary.invocation)
        style = self._service.junit_style
        text = html_page(run, reruns) if format_ == 'html' else junit_xml(run, style)
        return srv.Export.Response(accepted=True, text=text.decode())


def _notes(texts: dict[str, str]) -> list[Any]:
    return [msg.Note(subject=wire(subject), text=wire(text)) for subject, text in texts.items()]
