"""The buttons whose menus choose the kinds of tests, and the options of every run."""

import random
from typing import Any

from gtest_explorer.kinds import KINDS
from gtest_explorer.options import MAX_REPEAT, MAX_SEED, RunOptions
from gtest_explorer.plain_data import replace
from gtest_explorer.rqt.qt import QAction, QtWidgets, Signal

_MOST_SECONDS = 86400


class KindsButton(QtWidgets.QToolButton):  # type: ignore[misc]
    # The kinds that are ticked; none for the server's own.
    changed = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.setPopupMode(QtWidgets.QToolButton.ToolButtonPopupMode.InstantPopup)
        self.setToolTip('The kinds of tests')
        self.kinds = {each: QAction(each, self) for each in KINDS}
        for action in self.kinds.values():
            action.setCheckable(True)
            action.toggled.connect(self._show_choice)
        every = QAction('All kinds', self)
        every.triggered.connect(lambda: [each.setChecked(True) for each in self.kinds.values()])
        self.addActions([*self.kinds.values(), every])
        self._show_choice()

    def _show_choice(self, *_: object) -> None:
        chosen = tuple(kind for kind, action in self.kinds.items() if action.isChecked())
        self.setText('All kinds' if chosen == KINDS else ', '.join(chosen) or 'Default kinds')
        self.changed.emit(chosen)


class OptionsButton(QtWidgets.QToolButton):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.repeat = _number_box(1, MAX_REPEAT, 'Once', ' times')
        self.timeout = _number_box(0, _MOST_SECONDS, 'As registered', ' s')
        self.shuffle, self.cache = QtWidgets.QCheckBox(), QtWidgets.QCheckBox()
        form = QtWidgets.QFormLayout(content := QtWidgets.QWidget())
        for label, box in (('Repeat', self.repeat), ('Timeout', self.timeout)):
            form.addRow(label, box)
            box.valueChanged.connect(self._show_choice)
        for label, box in (('Shuffle', self.shuffle), ('Replay passes', self.cache)):
            form.addRow(label, box)
            box.toggled.connect(self._show_choice)
        (action := QtWidgets.QWidgetAction(self)).setDefaultWidget(content)
        self.addAction(action)
        self.setPopupMode(QtWidgets.QToolButton.ToolButtonPopupMode.InstantPopup)
        self._show_choice()

    def applied_to(self, options: RunOptions) -> RunOptions:
        return replace(
            options,
            repeat=self.repeat.value() if self.repeat.value() > 1 else None,
            timeout=self.timeout.value() or None,
            shuffle_seed=random.randint(1, MAX_SEED) if self.shuffle.isChecked() else None,
            cache=self.cache.isChecked(),
        )

    def _show_choice(self, *_: object) -> None:
        self.setText(
            'Options' if self.applied_to(RunOptions()) == RunOptions() else 'Options (set)'
        )


def _number_box(least: int, most: int, least_text: str, unit: str) -> Any:
    box = QtWidgets.QSpinBox()
    box.setRange(least, most)
    box.setSpecialValueText(least_text)
    box.setSuffix(unit)
    return box
