"""Icons that differ in shape as well as colour, and read on light and dark backgrounds."""

import itertools
import math
from functools import cache
from typing import Any

from gtest_explorer.rqt.qt import Qt, QtCore, QtGui

_GREEN, _RED, _AMBER, _BLUE, _GREY = '#2ea043', '#e5484d', '#d9930d', '#3b8eea', '#8b949e'
_GRID = 16
_Stroke = list[tuple[float, float]]


def _arc(radius: float, start: int = 0, end: int = 360) -> _Stroke:
    """Return points on a circle around the grid's centre; degrees go clockwise from the top."""
    angles = map(math.radians, range(start, end + 1, 15))
    return [(8 + radius * math.sin(angle), 8 - radius * math.cos(angle)) for angle in angles]


_PLAY: _Stroke = [(4.5, 3), (12.5, 8), (4.5, 13), (4.5, 3)]
_SQUARE: _Stroke = [(4, 4), (12, 4), (12, 12), (4, 12), (4, 4)]
# The colour, whether the shape is filled, and its strokes on the grid.
_SHAPES: dict[str, tuple[str, bool, list[_Stroke]]] = {
    'not_run': (_GREY, False, [_arc(4)]),
    'queued': (_BLUE, False, [_arc(5.5), [(8, 5), (8, 8), (10, 9.5)]]),
    'running': (_BLUE, True, [[(x, 8), (x + 0.5, 8)] for x in (3, 7.75, 12.5)]),
    'passed': (_GREEN, False, [[(3, 8.5), (6.5, 12), (13, 4)]]),
    'outdated': (_GREY, False, [[(3, 6.5), (6, 9.5), (12, 3)], [(3, 13.5), (13, 13.5)]]),
    'flaky': (_AMBER, False, [[(2, 11), (5, 5), (8, 11), (11, 5), (14, 11)]]),
    'failed': (_RED, False, [[(4, 4), (12, 12)], [(12, 4), (4, 12)]]),
    'crashed': (_RED, False, [[(10, 2), (4.5, 8), (11.5, 8), (6, 14)]]),
    'timed_out': (_RED, False, [[(4, 2.5), (12, 2.5), (4, 13.5), (12, 13.5), (4, 2.5)]]),
    'errored': (_RED, False, [[(8, 2), (14.5, 14), (1.5, 14), (8, 2)], [(8, 8), (8, 10.5)]]),
    'skipped': (_AMBER, False, [[(x, 4), (x + 4, 8), (x, 12)] for x in (3.5, 8.5)]),
    'cancelled': (_GREY, False, [_SQUARE]),
    'run': (_GREEN, True, [_PLAY]),
    'run_failed': (_RED, True, [_PLAY]),
    'run_selected': (_GREEN, False, [_PLAY]),
    'repeat': (_GREEN, False, [_arc(5, 60, 360), [(7, 1), (9, 3), (7, 5)]]),
    'refresh': (_BLUE, False, [_arc(5, 60, 360), [(7, 1), (9, 3), (7, 5)]]),
    'build': (_BLUE, False, [[(3, 13), (9.5, 6.5)], [(7, 3), (13, 9)]]),
    'collapse': (_GREY, False, [[(4, y + 4), (8, y), (12, y + 4)] for y in (3, 8.5)]),
    'stop': (_RED, True, [_SQUARE]),
    'debug': (_BLUE, False, [_arc(5.5), _arc(1)]),
}


def colour(name: str) -> Any:
    """Return the QColor of the icon for a state or a command."""
    return QtGui.QColor(_SHAPES[name][0])


@cache
def icon(name: str) -> Any:
    """Return the QIcon for a state or a command, drawn for screen scales 1 to 3."""
    _, filled, strokes = _SHAPES[name]
    made, modes = QtGui.QIcon(), QtGui.QIcon.Mode
    for scale, mode in itertools.product((1, 2, 3), (modes.Normal, modes.Selected)):
        pixmap = QtGui.QPixmap(_GRID * scale, _GRID * scale)
        pixmap.fill(Qt.GlobalColor.transparent)
        painter = QtGui.QPainter(pixmap)
        painter.setRenderHint(QtGui.QPainter.RenderHint.Antialiasing)
        painter.scale(scale, scale)
        if mode == modes.Selected:  # The selection's own colour would swallow it.
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QtGui.QGuiApplication.palette().base())
            painter.drawRoundedRect(0, 0, _GRID, _GRID, 4, 4)
        pen = QtGui.QPen(colour(name), 2)
        pen.setCapStyle(Qt.PenCapStyle.RoundCap)
        pen.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
        painter.setPen(pen)
        painter.setBrush(colour(name))
        for stroke in strokes:
            polygon = QtGui.QPolygonF([QtCore.QPointF(x, y) for x, y in stroke])
            (painter.drawPolygon if filled else painter.drawPolyline)(polygon)
        painter.end()
        made.addPixmap(pixmap, mode)
    return made
