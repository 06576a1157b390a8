"""The node's services and topics."""

import os
import socket
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.duration import Duration

import gtest_explorer.msg as msg
import gtest_explorer.srv as srv
from gtest_explorer.errors import ExitCode, ExplorerError, Interrupted, UsageError, problem_from
from gtest_explorer.history.texts import results_text, run_text
from gtest_explorer.plain_data import replace
from gtest_explorer.reporting.style import PLAIN
from gtest_explorer.results import CaseResult, RunState, StoredRun, Summary
from gtest_explorer.ros import qos, to_messages
from gtest_explorer.ros.broadcast import Broadcast, Publishers
from gtest_explorer.ros.deferred import serve, then
from gtest_explorer.ros.namesakes import Namesakes
from gtest_explorer.ros.requests import read
from gtest_explorer.ros.runs import MAX_ACTIVE_RUNS, ActiveRuns, Busy
from gtest_explorer.ros.to_messages import wire
from gtest_explorer.ros.topics import presence_update
from gtest_explorer.ros.work import Work, Works
from gtest_explorer.selection.selector import EmptySelection
from gtest_explorer.service.explorer import Explorer
from gtest_explorer.service.keeper import CatalogKeeper, Revision
from gtest_explorer.service.local import LocalService
from gtest_explorer.system.files import boot_id
from gtest_explorer.system.futures import ThreadPool
from gtest_explorer.text import plural, printable


class Server:
    """Puts an explorer on the graph through `node`. The executor's thread never waits."""

    def __init__(self, node: Any, explorer: Explorer, *, can_build: bool = False) -> None:
        self._node = node
        self._explorer = explorer
        self._service = LocalService(explorer)
        self._publishers = Publishers(
            results=node.create_publisher(msg.Results, '~/results', qos.RESULTS),
            verdicts=node.create_publisher(msg.Verdicts, '~/verdicts', qos.RESULTS),
            output=node.create_publisher(msg.Output, '~/output', qos.OUTPUT),
            status=node.create_publisher(msg.RunStatus, '~/status', qos.STATUS),
            cases=node.create_publisher(msg.CaseStates, '~/cases', qos.RESULTS),
        )
        self._catalogs = node.create_publisher(msg.Catalog, '~/catalog', qos.CATALOG)
        self._runs = ActiveRuns(self._publishers, node.get_logger().info)
        self._keeper = CatalogKeeper(explorer, self._announce)
        # Apart, so that a queue of large listings holds up neither runs nor results.
        self._listing, self._reading = ThreadPool(2), ThreadPool(2)
        progress = node.create_publisher(msg.Progress, '~/progress', qos.PROGRESS)
        works = self._works = Works(explorer, self._keeper, progress, can_build=can_build)
        # A build or a diagnosis keeps its thread to the end.
        working, finding = ThreadPool(MAX_ACTIVE_RUNS), ThreadPool(4)
        in_order = ThreadPool(1)

        def accept_start(request: Any) -> Any:
            builds = any(each.name == 'build' for each in getattr(request, 'options', ()))
            return works.accept(working if builds else in_order, self._start, request)

        for type_, name, handle in (
            (srv.Find, 'find', partial(finding.submit, works.find)),
            (srv.Start, 'start', accept_start),
            (srv.Diagnose, 'diagnose', partial(works.accept, working, works.diagnose)),
            (srv.Describe, 'describe', partial(finding.submit, works.describe)),
            (srv.Export, 'export', partial(finding.submit, works.export)),
            (srv.Discover, 'discover', partial(finding.submit, works.find)),
            (srv.Run, 'run', accept_start),
            (srv.Cancel, 'cancel', self._cancel),
            (srv.GetRun, 'get_run', lambda r: self._reading.submit(self._get_run, r)),
            (srv.GetOutput, 'get_output', lambda r: self._reading.submit(self._get_output, r)),
            (srv.ReadRun, 'read_run', lambda r: self._reading.submit(self._read_run, r)),
            (srv.GetHistory, 'get_history', self._get_history),
        ):
            is_guarded = type_ in (srv.Discover, srv.Find, srv.Run, srv.Start, srv.Diagnose)
            checked = partial(self._unless_ambiguous, handle) if is_guarded else handle
            serve(node, type_, f'~/{name}', checked, self._refusal(type_))
        folders = to_messages.wires(self._service.roots)
        self._presence = msg.Presence(
            instance=os.urandom(8).hex(), workspaces=folders, can_build=can_build
        )
        self._presences = node.create_publisher(msg.Presence, '~/presence', qos.CATALOG)
        self._namesakes, self._ambiguity = Namesakes(), ''
        node.create_subscription(msg.Presence, '~/presence', self._hear_presence, qos.CATALOG)
        node.create_timer(qos.PRESENCE_SECONDS, self._show_presence)
        node.get_logger().info(printable(f'serving {", ".join(folders)}'))
        self._keeper.start()
        self._show_presence()

    def close(self) -> None:
        self._works.cancel('')
        self._runs.close()
        self._keeper.close()
        publishers = self._publishers
        for publisher in (publishers.results, publishers.verdicts, publishers.status):
            publisher.wait_for_all_acked(Duration(seconds=1))

    def _show_presence(self) -> None:
        self._presence.discovering = wire(self._explorer.discovering)
        self._presences.publish(self._presence)

    def _hear_presence(self, message: Any) -> None:
        self._namesakes.hear(presence_update(message))
        complaint = self._namesakes.complaint(self._node.get_fully_qualified_name())
        if complaint and not self._ambiguity:
            self._node.get_logger().error(printable(complaint))
        self._ambiguity = complaint

    def _unless_ambiguous(self, handle: Callable[[Any], Any], request: Any) -> Any:
        """A client may reach either server of one name, or both, without ever seeing the two."""
        if self._ambiguity:
            raise UsageError(self._ambiguity)
        return handle(request)

    def _refusal(self, type_: Any) -> Any:
        def refuse(error: Exception) -> Any:
            if not isinstance(error, ExplorerError):
                problem = problem_from(error, '', f'{type_.__name__} failed')
                self._node.get_logger().error(problem.message)
            if type_ is srv.GetHistory:
                return type_.Response()
            response = type_.Response(message=wire(str(error)))
            codes, starts_run = srv.Run.Response, type_ in (srv.Run, srv.Start)
            if starts_run and isinstance(error, EmptySelection):
                response.refusal = codes.REFUSAL_NOTHING_SELECTED
                response.problems = list(map(to_messages.problem, error.listing.problems))
            elif starts_run:
                busy = isinstance(error, (Busy, Interrupted))
                response.refusal = codes.REFUSAL_BUSY if busy else codes.REFUSAL_INVALID
            if starts_run or type_ is srv.GetRun:  # The default, 0, would read as good news.
                response.status.exit_code = int(getattr(error, 'exit_code', ExitCode.FAILED))
            return response

        return refuse

    def _announce(self, revision: Revision) -> None:
        catalog = revision.catalog
        cases = len(catalog.cases_by_id)
        self._catalogs.publish(
            msg.Catalog(
                revision=revision.number,
                cases=cases,
                problems=len(catalog.problems),
                changed_targets=to_messages.wires(revision.changed_targets),
                host=socket.gethostname(),
                boot_id=boot_id(),
            )
        )
        logger = self._node.get_logger()
        for problem in catalog.problems:
            logger.warning(PLAIN.problem(problem).strip())
        logger.info(f'found {plural(cases, "case")}' if cases else printable(catalog.advice))

    def _start(self, request: Any, work: Work) -> Any:
        response_type = (srv.Start if hasattr(request, 'options') else srv.Run).Response
        selection, options, _ = read(request)
        catalog = self._works.catalog_for(selection, options, work)
        run = self._runs.start(lambda: self._explorer.start(catalog, selection, options))
        if work.stop.is_set():
            run.run.cancel()
        response = response_type(
            accepted=True,
            message=f'started {plural(run.run.summary.total, "case")}',
            run_id=run.run.summary.run_id,
            status=run.status,
            problems=list(map(to_messages.problem, run.run.listing.problems)),
        )

        def with_summary(summary: Summary) -> Any:
            response.message = f'{summary.state.value}: {PLAIN.counts(summary)}'
            response.status = run.status
            return response

        return then(run.ended, with_summary) if request.wait else response

    def _cancel(self, request: Any) -> Any:
        stopped = self._works.cancel(request.run_id)
        if cancelled := self._runs.cancel(request.run_id):
            return srv.Cancel.Response(
                accepted=True, message=f'cancelling {plural(len(cancelled), "run")}'
            )
        if stopped:
            return srv.Cancel.Response(
                accepted=True, message=f'stopping {plural(stopped, "request")}'
            )
        which = f'the run {request.run_id} is not' if request.run_id else 'no run is'
        return srv.Cancel.Response(message=f'{which} active')

    def _stored_run(self, request: Any) -> StoredRun:
        # Look at the active runs first: if one ends in between, the history has all of it.
        active = self._runs.snapshot()
        run = self._service.stored_run(
            request.run_id, request.offset, request.limit, with_jobs=request.with_jobs
        )
        self._log_history_warning()
        if not run:
            which = f'with the id {request.run_id!r}' if request.run_id else 'yet'
            raise ExplorerError(f'no run is stored {which}')
        return replace(run, summary=self._as_it_stands(run.summary, active))

    def _stored_result(self, request: Any) -> CaseResult:
        result = self._service.stored_result(request.run_id, request.id, request.round)
        self._log_history_warning()
        if not result:
            raise ExplorerError(f'no result is stored for {request.id!r}')
        return result

    def _read_run(self, request: Any) -> Any:
        if request.id:
            rows = results_text([self._stored_result(request)], sys.maxsize)
        else:
            rows = run_text(self._stored_run(request))
        return srv.ReadRun.Response(found=True, rows=rows)

    def _get_run(self, request: Any) -> Any:
        run = self._stored_run(request)
        return srv.GetRun.Response(
            found=True,
            status=self._status_of(run.summary),
            results=list(map(to_messages.result, run.results)),
            problems=list(map(to_messages.problem, run.problems)),
            jobs=list(map(to_messages.job, run.jobs)),
        )

    def _get_output(self, request: Any) -> Any:
        result = self._stored_result(request)
        return srv.GetOutput.Response(
            found=True, output=wire(result.output), result=to_messages.result(result)
        )

    def _get_history(self, request: Any) -> Any:
        if request == srv.GetHistory.Request():
            return srv.GetHistory.Response()  # Clients use this as a ping.

        def answer() -> Any:
            active = self._runs.snapshot()
            overview = self._service.overview(
                runs=request.runs,
                slowest=request.slowest,
                flakiest=request.flakiest,
                latest=request.latest,
            )
            self._log_history_warning()
            return srv.GetHistory.Response(
                runs=[self._status_of(self._as_it_stands(run, active)) for run in overview.runs],
                slowest=list(map(to_messages.case_history, overview.slowest)),
                flakiest=list(map(to_messages.case_history, overview.flakiest)),
                latest=list(map(to_messages.case_history, overview.latest)),
            )

        return self._listing.submit(answer)

    def _log_history_warning(self) -> None:
        if warning := self._service.take_warning():
            self._node.get_logger().warning(printable(warning))

    def _as_it_stands(self, stored: Summary, active: dict[str, Broadcast]) -> Summary:
        """The history calls a run unfinished until it has ended."""
        run = (active | self._runs.snapshot()).get(stored.run_id)
        is_under_way = run and stored.state is RunState.UNFINISHED
        return replace(stored, state=run.state) if run and is_under_way else stored

    def _status_of(self, summary: Summary) -> Any:
        run = None if summary.has_ended else self._runs.snapshot().get(summary.run_id)
        return to_messages.status(summary, run.status.running if run else ())
