"""Makes the manual's pictures of the panel and the HTML report, from the tutorial's workspace."""

import base64
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from ament_index_python import get_package_prefix
from python_qt_binding.QtTest import QTest
from python_qt_binding.QtWidgets import QApplication

from gtest_explorer.ros.spinning import spinning_node
from gtest_explorer.rqt.explorer.panel import ExplorerPanel
from gtest_explorer.system.domains.leases import DomainPool
from support.browser import browser
from support.gui import Driver, until
from support.programs import REPOSITORY

IMAGES = REPOSITORY / 'docs/images'


def build_with_a_bug(root):
    built = shutil.ignore_patterns('build', 'install', 'log')
    shutil.copytree(REPOSITORY / 'examples', root, ignore=built)
    source = root / 'src/arm_kinematics/src/arm.cpp'
    source.write_text(source.read_text().replace('+ angles.elbow', '- angles.elbow'))
    subprocess.run(['colcon', 'build'], cwd=root, check=True)


def picture_of_report(root):
    subprocess.run(['gtest-explore', 'run', '--html', 'run.html'], cwd=root)
    with browser(root.parent / 'profile') as page:
        size = {'width': 1100, 'height': 760, 'deviceScaleFactor': 1, 'mobile': False}
        page.call('Emulation.setDeviceMetricsOverride', **size)
        page.open(f'file://{root}/run.html')
        picture = base64.b64decode(page.call('Page.captureScreenshot')['data'])
    (IMAGES / 'report.png').write_bytes(picture)


def picture_of_panel(root):
    os.environ['QT_FONT_DPI'] = '78'
    _application = QApplication(['screenshots', '-platform', 'offscreen'])
    program = Path(get_package_prefix('gtest_explorer'), 'lib/gtest_explorer/server')
    with subprocess.Popen([program], cwd=root) as server, spinning_node('panels') as node:
        try:
            panel = ExplorerPanel(node)
            panel.resize(1280, 760)
            panel.show()
            driver = Driver(panel)
            until(lambda: driver.rows)
            driver.tool('Run all')
            until(lambda: driver.selected)
            panel.tree.expandAll()
            driver.select('ReturnsToTheGoal/1')
            until(lambda: 'The difference' in driver.details.report.toPlainText())
            until(driver.details.source.editor.toPlainText)
            QTest.qWait(2000)
            panel.grab().save(str(IMAGES / 'explorer.png'))
            panel.shut_down()
        finally:
            server.terminate()


def main():
    lease = DomainPool().lease(avoid=())
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(
            ROS_DOMAIN_ID=str(lease.domain), XDG_CACHE_HOME=folder, XDG_STATE_HOME=folder
        )
        build_with_a_bug(root := Path(folder, 'robot_ws'))
        picture_of_report(root)
        picture_of_panel(root)


main()
