"""The Python client of the server's services and topics."""

import os
import time
from collections.abc import Callable, Iterator
from concurrent import futures
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

from rclpy.exceptions import NameValidationException
from rclpy.validate_full_topic_name import validate_full_topic_name

import gtest_explorer.srv as srv
from gtest_explorer.diagnoses import Diagnosis
from gtest_explorer.errors import ExplorerError, UsageError
from gtest_explorer.history.texts import results_from, run_from, story_from
from gtest_explorer.model import Listing
from gtest_explorer.options import RunOptions, Selection
from gtest_explorer.results import CaseResult, CaseStory, HistoryOverview, StoredRun, Summary
from gtest_explorer.ros import from_messages, qos
from gtest_explorer.ros.deferred import then
from gtest_explorer.ros.namesakes import Namesakes
from gtest_explorer.ros.requests import named
from gtest_explorer.ros.spinning import spinning_node
from gtest_explorer.ros.to_messages import wire, wires
from gtest_explorer.ros.topics import TOPICS
from gtest_explorer.ros.updates import (
    CatalogUpdate,
    PresenceUpdate,
    TopicUpdate,
    Update,
)
from gtest_explorer.selection.selector import EmptySelection

DEFAULT_SERVER = '/gtest_explorer'
# A server is lost after this many seconds in a row without an answer.
PATIENCE = 6
_Result = TypeVar('_Result')
_EVERYTHING = Selection()
_DEFAULTS = RunOptions()
_SERVICES = {
    'find': srv.Find,
    'start': srv.Start,
    'diagnose': srv.Diagnose,
    'describe': srv.Describe,
    'export': srv.Export,
    'cancel': srv.Cancel,
    'read_run': srv.ReadRun,
    'get_history': srv.GetHistory,
}


class ServerLost(ExplorerError):
    """The server does not answer, was restarted, or no longer knows the run being followed."""


def find_servers(node: Any) -> list[str]:
    """Return the sorted names of the servers on the ROS graph, as `node` sees it."""
    services = node.get_service_names_and_types()
    type_ = 'gtest_explorer/srv/Discover'
    return sorted(name.removesuffix('/discover') for name, types in services if type_ in types)


@contextmanager
def connect(name: str = DEFAULT_SERVER) -> Iterator['Client']:
    """Yield a client with a node of its own, once the server has answered."""
    with spinning_node(f'gtest_explorer_client_{os.getpid()}') as node:
        client = Client(node, name)
        client.wait_for_server()
        yield client


class Client:
    """Calls one server's services, and listens to its topics, through `node`.

    Calls return futures, which the node's executor completes. Only the `wait` methods block.
    """

    def __init__(self, node: Any, name: str = DEFAULT_SERVER) -> None:
        self.name = '/' + name.strip('/')
        try:
            validate_full_topic_name(self.name)
        except NameValidationException:
            raise UsageError(f'{name!r} is not the name of a ROS node') from None
        self._node = node
        self._listeners: tuple[Callable[[Update], None], ...] = ()
        self._entities = ExitStack()
        self._is_closed = False
        # The server's last announcement, once one has arrived.
        self.catalog: CatalogUpdate | None = None
        self.presence: PresenceUpdate | None = None
        self._namesakes = Namesakes()
        for type_, topic, profile, convert in TOPICS:
            subscription = node.create_subscription(
                type_, f'{self.name}/{topic}', self._subscription_callback(convert), profile
            )
            self._entities.callback(node.destroy_subscription, subscription)
        self._clients = {
            service: node.create_client(type_, f'{self.name}/{service}', qos_profile=qos.SERVICES)
            for service, type_ in _SERVICES.items()
        }
        for client in self._clients.values():
            self._entities.callback(node.destroy_client, client)

    def close(self) -> None:
        """Destroy the subscriptions and service clients. Later calls fail with ServerLost."""
        self._is_closed, self._listeners = True, ()
        self._entities.close()

    def listen(self, listener: Callable[[TopicUpdate], None]) -> Callable[[], None]:
        """Pass each topic update to `listener`, and return a function that stops this.

        The listener is called on the executor's thread, so it must not block.
        """
        return self.listen_to_all(
            lambda each: listener(each) if isinstance(each, TopicUpdate) else None
        )

    def listen_to_all(self, listener: Callable[[Update], None]) -> Callable[[], None]:
        """Like `listen`, with the updates of the newer topics too."""

        def stop() -> None:
            self._listeners = tuple(each for each in self._listeners if each is not listener)

        self._listeners += (listener,)
        return stop

    def discover(
        self,
        selection: Selection = _EVERYTHING,
        *,
        refresh: bool = False,
        namespaces: bool = False,
        failed_only: bool = False,
    ) -> 'Future[Listing]':
        """List the selected tests.

        `refresh` makes the server list every binary again. `namespaces` fills in each case's
        C++ namespace.
        """
        options = named(selection, refresh=refresh, namespaces=namespaces, failed=failed_only)
        request = srv.Find.Request(
            patterns=wires(selection.patterns + selection.ids), options=options
        )
        return then(self._call('find', request), _listing)

    def run(
        self,
        selection: Selection = _EVERYTHING,
        options: RunOptions = _DEFAULTS,
        *,
        wait: bool = False,
        work_id: str = '',
    ) -> 'Future[Summary]':
        """Start a run. The future gives its summary: at the start, or with `wait` at the end.

        If the server refuses, the future raises UsageError for a bad request, EmptySelection if
        nothing matches, or ExplorerError if the server is busy. `work_id` names a build in the
        updates of its progress, and for `cancel`.
        """
        request = srv.Start.Request(
            patterns=wires(selection.patterns),
            ids=wires(selection.ids),
            options=named(selection, options),
            wait=wait,
            work_id=work_id,
        )
        return then(self._call('start', request), _started)

    def diagnose(
        self,
        case_id: str,
        options: RunOptions = _DEFAULTS,
        *,
        kinds: tuple[str, ...] = (),
        budget: int = 0,
        work_id: str = '',
    ) -> 'Future[Diagnosis]':
        """Find out why a case fails, within `budget` seconds. `work_id` is as for `run`."""
        given = named(Selection(kinds=kinds), options, budget=budget)
        request = srv.Diagnose.Request(id=wire(case_id), options=given, work_id=work_id)
        return then(
            self._call('diagnose', request),
            lambda r: from_messages.diagnosis(case_id, _accepted(r)),
        )

    def get_stale(self, kinds: tuple[str, ...] = ()) -> 'Future[dict[str, str]]':
        """Fetch, by target id, a file that has changed since the target was built."""
        request = srv.Describe.Request(options=named(Selection(kinds=kinds), stale=True))
        return then(
            self._call('describe', request),
            lambda r: {n.subject: n.text for n in _accepted(r).stale},
        )

    def get_outdated(self, kinds: tuple[str, ...] = ()) -> 'Future[set[tuple[str, str]]]':
        """Fetch each target id and run id whose verdicts are of an earlier build of the target."""
        request = srv.Describe.Request(options=named(Selection(kinds=kinds), outdated=True))
        return then(
            self._call('describe', request),
            lambda r: {(n.subject, n.text) for n in _accepted(r).stale},
        )

    def get_commands(self) -> 'Future[dict[str, str]]':
        """Fetch, by run id, the command that would make each stored run again."""
        request = srv.Describe.Request(options=named(commands=True))
        return then(
            self._call('describe', request),
            lambda r: {n.subject: n.text for n in _accepted(r).commands},
        )

    def export(self, run_id: str = '', format_: str = 'html') -> 'Future[str]':
        """Fetch a stored run as a report: `html` or `junit`."""
        request = srv.Export.Request(run_id=wire(run_id), options=named(format=format_))
        return then(self._call('export', request), lambda r: str(_accepted(r).text))

    def get_story(self, case_id: str) -> 'Future[CaseStory]':
        """Fetch all stored results of one case, each with its run."""
        request = srv.Export.Request(options=named(case=case_id))
        return then(self._call('export', request), lambda r: story_from(_accepted(r).text))

    def cancel(self, run_id: str = '') -> 'Future[bool]':
        """Cancel a run, or all if `run_id` is empty. The future says whether any was active."""
        return then(
            self._call('cancel', srv.Cancel.Request(run_id=run_id)), lambda r: bool(r.accepted)
        )

    def get_run(
        self, run_id: str = '', offset: int = 0, limit: int = 0, *, with_jobs: bool = False
    ) -> 'Future[StoredRun | None]':
        """Fetch a run, by default the latest. The future gives None if there is no such run.

        `offset` and `limit` pick a page of results, and a limit of 0 means all. Results come
        without their output, which `get_output` fetches.
        """
        request = srv.ReadRun.Request(
            run_id=wire(run_id), offset=offset, limit=limit, with_jobs=with_jobs
        )
        return then(
            self._call('read_run', request), lambda r: run_from(r.rows) if r.found else None
        )

    def get_output(
        self, run_id: str, case_id: str, round_: int = 0
    ) -> 'Future[CaseResult | None]':
        """Fetch a case's result with its output. The future gives None if none is stored.

        Round 0 means the last round that went wrong, or else the last round.
        """
        request = srv.ReadRun.Request(run_id=run_id, id=wire(case_id), round=round_)
        return then(
            self._call('read_run', request), lambda r: results_from(r.rows)[0] if r.found else None
        )

    def get_history(
        self, *, runs: int = 0, slowest: int = 0, flakiest: int = 0, latest: bool = False
    ) -> 'Future[HistoryOverview]':
        """Fetch up to the given numbers of newest runs, slowest cases and flakiest cases.

        `latest` adds the latest verdict of every case.
        """
        request = srv.GetHistory.Request(
            runs=runs, slowest=slowest, flakiest=flakiest, latest=latest
        )
        return then(self._call('get_history', request), from_messages.overview)

    def wait_for_answer(self, seconds: float = 1.0) -> bool:
        """Return whether the server answers a ping, waiting `seconds` to find it and to hear.

        Being on the graph is not enough, since a killed server stays there for a long time.
        """
        deadline = time.monotonic() + seconds
        while self._is_closed or not all(
            self._clients[each].service_is_ready() for each in _SERVICES
        ):
            if self._is_closed or time.monotonic() > deadline:
                return False
            time.sleep(0.01)
        return bool(futures.wait([self.get_history()], seconds).done)

    def wait_for_server(self) -> None:
        """Block until the server answers, or raise ServerLost after about PATIENCE seconds."""
        if any(self.wait_for_answer() for _ in range(PATIENCE)):
            return
        others = [] if self._is_closed else [n for n in find_servers(self._node) if n != self.name]
        hint = (
            f'these are there: {", ".join(others)}'
            if others
            else 'is it running, with this ROS_DOMAIN_ID?'
        )
        raise ServerLost(f'the server {self.name} does not answer; {hint}')

    def wait(self, future: 'Future[_Result]', tick: Callable[[], None] = lambda: None) -> _Result:
        """Return the future's result. Raise ServerLost if the server dies or restarts first.

        `tick` is called about ten times a second meanwhile, and at the end.
        """

        def is_done() -> bool:
            done = futures.wait([future], 0.1).done
            tick()
            return bool(done)

        instances = self._server_instances()
        while not any(is_done() for _ in range(10)):
            self.wait_for_server()
            if not future.done() and instances and not self._server_instances() <= instances:
                raise ServerLost(f'the server {self.name} was restarted before it answered')
        return future.result()

    @property
    def ambiguity(self) -> str:
        """A message while several servers have this name. They then refuse to list or run."""
        return self._namesakes.complaint(self.name)

    def _server_instances(self) -> set[bytes]:
        """Return the ids of the server's catalog publishers, which change when it restarts."""
        if self._is_closed:
            return set()
        publishers = self._node.get_publishers_info_by_topic(f'{self.name}/catalog')
        return {bytes(publisher.endpoint_gid) for publisher in publishers}

    def _call(self, service: str, request: Any) -> 'Future[Any]':
        """Send a request, and return a standard Future of the response instead of rclpy's."""
        answer: Future[Any] = Future()
        if self._is_closed:
            answer.set_exception(ServerLost('the client is closed'))
        else:
            pending = self._clients[service].call_async(request)
            pending.add_done_callback(lambda done: answer.set_result(done.result()))
        return answer

    def _subscription_callback(self, convert: Callable[[Any], Update]) -> Callable[[Any], None]:
        """Return a callback that converts a topic's message and passes it to the listeners."""

        def notify_listeners(message: Any) -> None:
            update = convert(message)
            if isinstance(update, CatalogUpdate):
                self.catalog = update
            elif isinstance(update, PresenceUpdate):
                self.presence = update
                self._namesakes.hear(update)
            for listener in self._listeners:
                listener(update)

        return notify_listeners


def _accepted(response: Any) -> Any:
    """Return the response, or raise UsageError if the request was refused."""
    if not response.accepted:
        raise UsageError(response.message)
    return response


def _listing(response: Any) -> Listing:
    return from_messages.listing(_accepted(response))


def _started(response: Any) -> Summary:
    """Return the summary in a Run response, or raise the error that fits its refusal."""
    if response.accepted:
        return from_messages.summary(response.status)
    if response.refusal == srv.Run.Response.REFUSAL_NOTHING_SELECTED:
        problems = tuple(map(from_messages.problem, response.problems))
        raise EmptySelection(Listing(problems=problems, advice=response.message))
    is_invalid = response.refusal == srv.Run.Response.REFUSAL_INVALID
    raise (UsageError if is_invalid else ExplorerError)(response.message)
