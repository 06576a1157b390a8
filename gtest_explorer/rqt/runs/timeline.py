"""A chart of when a run's processes ran, and what they waited for."""

from collections.abc import Iterator, Sequence
from typing import Any

from gtest_explorer.reporting.style import one_line
from gtest_explorer.results import JobRecord
from gtest_explorer.rqt.qt import Qt, QtCore, QtGui, QtWidgets
from gtest_explorer.rqt.widgets import icons
from gtest_explorer.rqt.widgets.plain_text import tooltip
from gtest_explorer.rqt.widgets.states import seconds
from gtest_explorer.text import plural

_MARGIN = 6
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


def describe(job: JobRecord) -> str:
    """Return the text of a job's tooltip."""
    what = plural(job.cases, 'case') if job.cases else 'a fixture or a check'
    lines = [job.target_id, f'{what} in {seconds(job.duration)}, from {seconds(job.start)}']
    lines += [f'waited for {job.waited_for}'] if job.waited_for else []
    return '\n'.join(lines + ['something went wrong'] * job.troubled)


class Timeline(QtWidgets.QWidget):  # type: ignore[misc]
    """Draws each job as a bar, in one lane for each slot (a place for one parallel process)."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName('Timeline')
        self.show_jobs((), 0, 0.0)

    def show_jobs(self, jobs: Sequence[JobRecord], slots: int, duration: float) -> None:
        """Show a run's jobs, which must be sorted by their start."""
        self._jobs = jobs
        self._slots = max([min(slots, len(jobs) + 1), *(job.slot + 1 for job in jobs)])
        self._duration = max([duration, 1e-3, *(job.start + job.duration for job in jobs[-64:])])
        self.setMinimumHeight((self._slots + 1) * self._lane_height + _MARGIN)
        self.update()

    def bars(self) -> Iterator[tuple[JobRecord, Any, Any]]:
        """Yield each job to draw, with the rectangles of its bar and the idle time before it.

        A job that would add less than a pixel is left out, unless it went wrong.
        """
        left = self._label_width
        scale = (self.width() - left - _MARGIN) / self._duration
        drawn_to = [float(left)] * self._slots
        for job in self._jobs:
            start, width = left + job.start * scale, job.duration * scale
            if start + width < drawn_to[job.slot] + 1 and not job.troubled:
                continue
            top, idle_from = (job.slot + 1) * self._lane_height, drawn_to[job.slot]
            bar = QtCore.QRectF(start, top, max(width, 1), self._lane_height - 3)
            drawn_to[job.slot] = bar.right()
            yield job, bar, QtCore.QRectF(idle_from, top, max(0, start - idle_from), bar.height())

    def event(self, event: Any) -> bool:
        """Show the tooltip of the job under the pointer."""
        if event.type() != QtCore.QEvent.Type.ToolTip:
            return bool(super().event(event))
        point = QtCore.QPointF(event.pos())
        jobs = (j for j, bar, idle in self.bars() if bar.united(idle).contains(point))
        job = next(jobs, None)
        QtWidgets.QToolTip.showText(event.globalPos(), tooltip(describe(job)) if job else '', self)
        return True

    def paintEvent(self, event: Any) -> None:
        if not self._jobs:
            return
        painter = QtGui.QPainter(self)
        axis = QtCore.QRectF(
            self._label_width, 0, self.width() - self._label_width - _MARGIN, self._lane_height
        )
        painter.drawText(axis, _LEFT, '0')
        painter.drawText(axis, _RIGHT, seconds(self._duration))
        for slot in range(self._slots):
            lane = QtCore.QRectF(
                _MARGIN, (slot + 1) * self._lane_height, self._label_width, self._lane_height - 3
            )
            painter.drawText(lane, _LEFT, f'Slot {slot + 1}')
        for job, bar, idle in self.bars():
            if job.waited_for:
                self._draw(painter, idle, 'skipped', f'waited for {job.waited_for}')
            name = job.target_id + ', went wrong' * job.troubled
            name += f', after {job.waited_for}' if job.waited_for else ''
            self._draw(painter, bar, 'failed' if job.troubled else 'passed', name)
        painter.end()

    def _draw(self, painter: Any, area: Any, state: str, text: str) -> None:
        """Draw a box in the colour of `state`, with `text` if it fits. 'skipped' is dashed."""
        tint = icons.colour(state)
        painter.setPen(QtGui.QPen(tint, 1, Qt.PenStyle.DashLine) if state == 'skipped' else tint)
        tint.setAlpha(25 if state == 'skipped' else 90)
        painter.setBrush(tint)
        painter.drawRect(area)
        if area.width() > 3 * self._lane_height:
            inside = area.adjusted(4, 0, -2, 0)
            elide = Qt.TextElideMode.ElideMiddle
            painter.setPen(self.palette().text().color())
            text = self.fontMetrics().elidedText(one_line(text), elide, int(inside.width()))
            painter.drawText(inside, _LEFT, text)

    @property
    def _lane_height(self) -> int:
        return int(self.fontMetrics().height()) + 8

    @property
    def _label_width(self) -> int:
        return int(self.fontMetrics().horizontalAdvance(f'Slot {self._slots}')) + 3 * _MARGIN
