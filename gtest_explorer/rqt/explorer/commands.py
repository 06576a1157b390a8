"""What the user can do in the explorer panel, from its toolbar, keys and menus."""

import shlex
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from gtest_explorer.errors import UsageError
from gtest_explorer.ids import target_of
from gtest_explorer.model import Case
from gtest_explorer.options import RunOptions, Selection
from gtest_explorer.rqt import shell_commands
from gtest_explorer.rqt.explorer.state.session import Session
from gtest_explorer.rqt.explorer.state.tree_items import Item
from gtest_explorer.rqt.explorer.state.tree_model import RUN_COLUMN
from gtest_explorer.rqt.explorer.views.choices import OptionsButton
from gtest_explorer.rqt.explorer.views.tree_view import TreeView
from gtest_explorer.rqt.link.connection import LinkState
from gtest_explorer.rqt.link.server_bar import Notice
from gtest_explorer.rqt.qt import QAction, Qt, QtCore, QtWidgets
from gtest_explorer.rqt.widgets import icons
from gtest_explorer.rqt.widgets.layouts import combo_box, copy_to_clipboard, popup_menu
from gtest_explorer.rqt.widgets.states import BAD_STATES


class Commands(QtCore.QObject):  # type: ignore[misc]
    """The panel's QActions and their handlers. Each is enabled only while it can be used."""

    def __init__(self, panel: Any, session: Session, tree: TreeView, notice: Notice) -> None:
        super().__init__(panel)
        self._panel = panel
        self._session = session
        self._tree = tree
        self._notice = notice
        add = self.add
        self.run_all = add('Run all', 'Ctrl+Shift+R', self._run_shown, 'run')
        self.run_selected = add('Run', 'Ctrl+R', self._run_selected, 'run_selected')
        self.run_failed = add('Run failed', 'Ctrl+Shift+F', self._run_failed, 'run_failed')
        self.until_fail = add('Until failure', 'Ctrl+U', self._run_until_fail, 'repeat')
        self.debug_selected = add('Debug', 'Ctrl+D', self._debug_selected, 'debug')
        self.stop = add(
            'Stop', 'Ctrl+.', lambda: session.requests.stop(session.own_active_runs), 'stop'
        )
        self.stop_all = add(
            "Stop everyone's runs",
            'Ctrl+Alt+.',
            lambda: session.requests.stop(list(session.active)),
        )
        self.build = add('Build and run', 'Ctrl+Shift+B', self._build_and_run, 'build')
        self.run_affected = add('Run affected', 'Ctrl+Shift+A', self._run_affected)
        self.diagnose = add('Diagnose', 'Ctrl+I', self._diagnose)
        self.get_stack = add(
            'Run and take stacks', 'Ctrl+T', lambda: self._run_selected(backtrace=True)
        )
        self.debug_to_failure = add(
            'Debug to the failure', 'Ctrl+Shift+D', lambda: self._debug_selected(at_failure=True)
        )
        self.export = add(
            'Export as HTML…',
            'Ctrl+Shift+E',
            lambda: panel.export(session.summary.run_id if session.summary else ''),
        )
        self.show_runs = add('Test Runs', 'Ctrl+H', panel.show_runs)
        self.collapse = add('Collapse all', 'Ctrl+-', tree.collapse_all, 'collapse')
        self.refresh = add('Refresh', 'F5', lambda: session.discover(refresh=True), 'refresh')
        # Only a switch, which `_run_rebuilt` reads.
        self.after_build = add('Rerun after build', 'Ctrl+B', lambda: None)
        self.after_build.setCheckable(True)
        self.edit = add('Open in editor', 'Ctrl+E', self._edit_selected)
        self.copy_id = add('Copy id', 'Ctrl+Shift+C', self._copy_ids)
        self.copy_command = add('Copy rerun command', 'Ctrl+Alt+C', self._copy_command)
        self.debugger = combo_box('Debugger', {'gdb': 'gdb', 'lldb': 'lldb'})
        self.run_options = OptionsButton()
        session.requests.adjusted = self.run_options.applied_to
        tree.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        tree.customContextMenuRequested.connect(self._show_menu)
        # Enter or a double click runs a case, but never a whole group.
        tree.activated.connect(
            lambda index: (
                index.column() != RUN_COLUMN and self._single_case and self.run_selected.trigger()
            )
        )
        tree.run_clicked.connect(lambda item: self._run_items([item]))
        session.rebuilt.connect(self._run_rebuilt)
        for signal in (
            session.progressed,
            session.connection.changed,
            tree.current_changed,
            tree.selectionModel().selectionChanged,
        ):
            signal.connect(self._update_enabled)
        self._update_enabled()

    def add(self, text: str, keys: str, action: Callable[[], object], icon: str = '') -> Any:
        """Add a QAction with the shortcut `keys` to the panel, and return it."""
        created = QAction(text, self._panel)
        if icon:
            created.setIcon(icons.icon(icon))
        created.setShortcut(keys)
        created.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        created.setToolTip(f'{text} ({keys})')
        created.triggered.connect(lambda: action())
        self._panel.addAction(created)
        return created

    def toolbar(self) -> Any:
        """Return a new toolbar with the main actions."""
        bar = QtWidgets.QToolBar()
        bar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        bar.setIconSize(QtCore.QSize(16, 16))
        bar.addActions([self.run_all, self.run_selected, self.run_failed, self.build, self.stop])
        bar.addWidget(self.run_options)
        bar.addSeparator()
        bar.addAction(self.debug_selected)
        bar.addWidget(self.debugger)
        bar.addSeparator()
        bar.addActions([self.diagnose, self.show_runs, self.refresh, self.after_build])
        more = QtWidgets.QToolButton()
        more.setText('More')
        more.setPopupMode(QtWidgets.QToolButton.ToolButtonPopupMode.InstantPopup)
        more.addActions([self.run_affected, self.until_fail, self.stop_all, self.export])
        bar.addWidget(more)
        return bar

    def debug(self, case: Case, *, at_failure: bool = False) -> None:
        start = partial(self._debug_in_terminal, case, at_failure=at_failure)
        self._after_offer_to_build({case.target_id}, start)

    def _after_offer_to_build(
        self, target_ids: Collection[str], start: Callable[..., None]
    ) -> None:
        """Call `start` with `build`, which is the user's choice if one of the targets is stale."""
        stale = self._session.latest.stale
        if not (
            self.build.isEnabled() and (files := [stale[i] for i in target_ids if i in stale])
        ):
            start(build=False)
            return
        choices = {
            'Build first': partial(start, build=True),
            'Use the old build': partial(start, build=False),
        }
        self._notice.offer(f'{min(files)} has changed since it was built.', choices)

    def _debug_in_terminal(self, case: Case, *, at_failure: bool, build: bool) -> None:
        """For a remote server, show the ssh command. The result comes through the history."""
        listing, catalog = self._session.inventory.listing, self._session.catalog
        command = shell_commands.debug_command(
            case, listing, self.debugger.currentData(), at_failure=at_failure
        )
        command += shell_commands.flags_after(self._panel.details.diagnoses.get(case.id))
        command += ['--build'] * build
        if not (catalog and catalog.is_this_machine):
            ssh = shell_commands.through_ssh(catalog.host if catalog else 'HOST', command)
            self._notice.show_message(
                'The server is on another machine. To debug there, run:', ssh
            )
            return
        try:
            shell_commands.start_in_terminal(command)
        except UsageError as error:
            self._notice.show_message(str(error), shlex.join(command))

    @property
    def _single_case(self) -> Case | None:
        """The selected case, if the selection is exactly one row and that is a case."""
        items = self._tree.selected_items()
        return items[0].node.case if len(items) == 1 else None

    def _update_enabled(self, *_: object) -> None:
        """Disable each action that lacks something, and say what in its tooltip."""
        session, case = self._session, self._single_case
        presence = session.connection.presence
        needs = (
            (
                (self.run_selected, self.get_stack, self.copy_id, self.copy_command),
                self._tree.selectionModel().hasSelection(),
                'Select a row first',
            ),
            (
                (self.debug_selected, self.debug_to_failure, self.diagnose),
                case,
                'Select one case first',
            ),
            ((self.edit,), case and case.file, 'Select one case that has a source file'),
            (
                (self.stop,),
                session.requests.is_waiting or session.own_active_runs,
                'No run of yours is active',
            ),
            ((self.stop_all,), session.active, 'No run is active'),
            ((self.build,), presence and presence.can_build, 'The server needs allow_build:=true'),
            ((self.export,), session.summary, 'There is no run yet'),
            (
                (self.run_all, self.run_failed, self.run_affected, self.until_fail, self.refresh),
                True,
                '',
            ),
        )
        is_connected = session.connection.state is LinkState.CONNECTED
        for actions, is_met, why in needs:
            lack = ('' if is_met else why) if is_connected else 'No server is connected'
            for action in actions:
                action.setEnabled(not lack)
                action.setToolTip(
                    f'{action.text()} ({action.shortcut().toString()})' + f'. {lack}.' * bool(lack)
                )

    def _run_selected(self, **options: Any) -> None:
        self._run_items(self._tree.selected_items(), **options)

    def _run_items(self, items: list[Item], **options: Any) -> None:
        # A target that could not be listed has no cases. Name it, so that it still fails the run.
        empty = [target.id for item in items for target in item.node.empty_targets()]
        cases = {case.id: case for item in items for case in item.node.cases()}
        self._session.run_cases(cases.values(), target_ids=empty, **options)

    def _run_shown(self, *, affected: bool = False, **options: Any) -> None:
        """Run all that the search and the filter leave."""
        model = self._tree.tests
        ids: tuple[str, ...] = ()
        if model.choices.narrows and not (
            ids := self._session.inventory.ids_of(list(model.tree.root.node.cases()))
        ):
            self._notice.show_message('No test matches the search and the filter.')
            return
        self._session.requests.run(Selection(ids=ids, affected=affected), RunOptions(**options))

    def _run_selected_or_shown(self, **options: Any) -> None:
        (self._run_selected if self._tree.selected_items() else self._run_shown)(**options)

    def _run_failed(self) -> None:
        verdicts = self._session.latest.verdicts
        failed = {target_of(id_) for id_, each in verdicts.items() if each.state in BAD_STATES}
        self._after_offer_to_build(failed, partial(self._run_shown, failed_only=True))

    def _run_affected(self) -> None:
        self._run_shown(affected=True, build=self.build.isEnabled())

    def _run_until_fail(self) -> None:
        self._run_selected_or_shown(until_fail=True)

    def _build_and_run(self) -> None:
        self._run_selected_or_shown(build=True)

    def _diagnose(self) -> None:
        if case := self._single_case:
            self._session.requests.diagnose(case.id)

    def _run_rebuilt(self, target_ids: tuple[str, ...]) -> None:
        """Run the targets that a build changed, if 'Rerun after build' is on."""
        # A build of ours runs its tests by itself.
        if target_ids and self.after_build.isChecked() and not self._session.requests.is_waiting:
            self._session.requests.run(Selection(ids=target_ids))

    def _debug_selected(self, *, at_failure: bool = False) -> None:
        if case := self._single_case:
            self.debug(case, at_failure=at_failure)

    def _edit_selected(self) -> None:
        if case := self._single_case:
            self._panel.open_in_editor(
                *self._panel.details.failure_place or (case.file, case.line)
            )

    def _selected_ids(self) -> tuple[str, ...]:
        case = self._single_case
        return (case.id,) if case else self._session.inventory.ids_of(self._tree.selected_cases())

    def _copy_ids(self) -> None:
        copy_to_clipboard('\n'.join(self._selected_ids()))

    def _copy_command(self) -> None:
        # As with Run, disabled cases run only if nothing else is selected.
        disabled = all(case.disabled for case in self._tree.selected_cases())
        name = self._session.connection.name
        copy_to_clipboard(
            shell_commands.rerun_command(name, self._selected_ids(), disabled=disabled)
        )

    def _show_menu(self, position: Any) -> None:
        menu = popup_menu(self._tree)
        menu.addActions([self.run_selected, self.build, self.until_fail, self.get_stack])
        menu.addSeparator()
        menu.addActions([self.diagnose, self.debug_selected, self.debug_to_failure])
        menu.addSeparator()
        menu.addActions([self.edit, self.copy_id, self.copy_command])
        menu.popup(self._tree.viewport().mapToGlobal(position))
