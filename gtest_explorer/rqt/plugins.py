"""The classes that RQt loads."""

import argparse
from typing import Any

from rqt_gui_py.plugin import Plugin

from gtest_explorer.rqt.explorer.panel import ExplorerPanel
from gtest_explorer.rqt.main import add_arguments
from gtest_explorer.rqt.panel import Panel
from gtest_explorer.rqt.runs.panel import RunsPanel


class _PanelPlugin(Plugin):  # type: ignore[misc]
    """Adapts a Panel to RQt: docks it, applies the options, and saves its settings."""

    def __init__(self, context: Any, panel: Panel) -> None:
        super().__init__(context)
        self.setObjectName(f'{panel.objectName()}Plugin')
        self._panel = panel
        if context.serial_number() > 1:
            panel.setWindowTitle(f'{panel.windowTitle()} ({context.serial_number()})')
        context.add_widget(panel)
        parser = argparse.ArgumentParser(add_help=False)
        add_arguments(parser)
        arguments, _ = parser.parse_known_args(context.argv())
        if arguments.workspace:
            panel.server_bar.start_server(arguments.workspace)
        elif arguments.server:
            panel.connection.choose(arguments.server)

    def save_settings(self, plugin_settings: Any, instance_settings: Any) -> None:
        for key, value in self._panel.settings().items():
            instance_settings.set_value(key, value)

    def restore_settings(self, plugin_settings: Any, instance_settings: Any) -> None:
        keys = [*filter(instance_settings.contains, self._panel.settings())]
        if not keys:
            self._panel.enlarge_window()
        self._panel.restore({key: str(instance_settings.value(key) or '') for key in keys})

    def shutdown_plugin(self) -> None:
        self._panel.shut_down()


class TestExplorer(_PanelPlugin):
    """The plugin for browsing, running and debugging tests."""

    def __init__(self, context: Any) -> None:
        super().__init__(context, ExplorerPanel(context.node))


class TestRuns(_PanelPlugin):
    """The plugin for looking through stored runs."""

    def __init__(self, context: Any) -> None:
        super().__init__(context, RunsPanel(context.node))
