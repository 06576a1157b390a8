"""A server's topics, as a client subscribes to them."""

from typing import Any

import gtest_explorer.msg as msg
from gtest_explorer.events import CaseEnded, Output
from gtest_explorer.history.texts import results_from
from gtest_explorer.ros import from_messages, qos
from gtest_explorer.ros.updates import (
    CasesUpdate,
    CatalogUpdate,
    OutputUpdate,
    PresenceUpdate,
    ProgressUpdate,
    ResultsUpdate,
    StatusUpdate,
    TopicUpdate,
    Update,
)
from gtest_explorer.system.files import boot_id


def _results_update(each: Any) -> Update:
    results = results_from(each.rows)
    if not each.provisional:
        return ResultsUpdate(each.run_id, each.offset, results)
    ended = (CaseEnded(r.id, r.status, r.duration, r.failures) for r in results)
    return CasesUpdate(each.run_id, (), tuple(ended))


def _output_update(each: Any) -> TopicUpdate:
    return OutputUpdate(each.run_id, each.sequence, Output(each.target, each.id, each.text))


def _status_update(each: Any) -> TopicUpdate:
    return StatusUpdate(from_messages.summary(each), tuple(each.running))


def _catalog_update(each: Any) -> TopicUpdate:
    return CatalogUpdate(
        each.revision, tuple(each.changed_targets), each.host, each.boot_id == boot_id()
    )


def _cases_update(each: Any) -> Update:
    return CasesUpdate(each.run_id, tuple(each.queued), ())  # `verdicts` says more of the ended.


def _progress_update(each: Any) -> Update:
    return ProgressUpdate(each.work_id, each.word, each.text)


def presence_update(each: Any) -> PresenceUpdate:
    return PresenceUpdate(each.instance, tuple(each.workspaces), each.can_build, each.discovering)


# The type, the name, the quality of service, and what turns a message into an update.
TOPICS = (
    (msg.CaseStates, 'cases', qos.RESULTS, _cases_update),
    (msg.Progress, 'progress', qos.PROGRESS, _progress_update),
    (msg.Presence, 'presence', qos.CATALOG, presence_update),
    (msg.Verdicts, 'verdicts', qos.RESULTS, _results_update),
    (msg.Output, 'output', qos.OUTPUT, _output_update),
    (msg.RunStatus, 'status', qos.STATUS, _status_update),
    (msg.Catalog, 'catalog', qos.CATALOG, _catalog_update),
)
