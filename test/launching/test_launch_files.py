import shutil
import subprocess
from pathlib import Path

import pytest


@pytest.mark.skipif(not shutil.which('launch_test'), reason='launch_testing is not installed')
def test_the_server_launch_file(tmp_path):
    file = Path(__file__).with_name('server_launch.py')
    assert subprocess.call(['launch_test', file], cwd=tmp_path) == 0
