"""How far a run has come, as a bar and in counts."""

from typing import Any

from gtest_explorer.plain_data import replace
from gtest_explorer.reporting.style import one_line
from gtest_explorer.results import RunState, Summary
from gtest_explorer.rqt.qt import QtGui, QtWidgets
from gtest_explorer.rqt.widgets import icons
from gtest_explorer.rqt.widgets.layouts import fill, row
from gtest_explorer.rqt.widgets.plain_text import plain_label
from gtest_explorer.rqt.widgets.states import run_state, run_text, seconds

_STEPS = 1000


class Progress(QtWidgets.QWidget):  # type: ignore[misc]
    """A progress bar in the colour of the run's state, beside its counts and duration."""

    def __init__(self) -> None:
        super().__init__()
        self.bar: Any = QtWidgets.QProgressBar()
        self.bar.setRange(0, _STEPS)
        self.bar.setFixedWidth(9 * self.fontMetrics().height())
        self.label = plain_label()
        fill(self, row(self.bar, self.label, growing=self.label))
        self.show_run(None, is_active=False)

    def show_work(self, text: str) -> None:
        """Show work of unknown length, such as a build."""
        self.bar.setRange(0, 0)
        self.label.setText(one_line(text))

    def show_refusal(self, reason: str) -> None:
        """Show that a run could not start, as after a failed build."""
        self.bar.setRange(0, _STEPS)
        self._paint(_STEPS, 'not run', 'errored', one_line(reason))

    def show_run(
        self, summary: Summary | None, *, is_active: bool, is_outdated: bool = False
    ) -> None:
        """Show a run. If it is neither active nor ended, it shows as unfinished."""
        self.bar.setRange(0, _STEPS)
        if not summary:
            self.bar.reset()
            self.label.setText('No run yet')
            return
        if not (is_active or summary.has_ended):
            summary = replace(summary, state=RunState.UNFINISHED)
        state, text = run_state(summary), f'{run_text(summary)} in {seconds(summary.duration)}'
        self._paint(
            _STEPS * summary.done // max(1, summary.total, summary.done),
            f'{summary.done} / {summary.total}',
            'outdated' if is_outdated and state == 'passed' else state,
            'outdated: ' * is_outdated + text,
        )

    def _paint(self, steps: int, count: str, state: str, text: str) -> None:
        self.bar.setValue(steps)
        self.bar.setFormat(count)
        palette = self.bar.palette()
        palette.setColor(QtGui.QPalette.ColorRole.Highlight, icons.colour(state))
        self.bar.setPalette(palette)
        self.label.setText(text)
