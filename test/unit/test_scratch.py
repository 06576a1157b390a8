import os

import pytest

from gtest_explorer.system.scratch import ScratchFolders


@pytest.fixture
def root(tmp_path_factory):
    return tmp_path_factory.mktemp('scratch')


def leave_file(folder):
    (folder / 'report.xml').write_text('passed')


def leave_tree(folder):
    (folder / 'log').mkdir()
    leave_file(folder / 'log')


def lock(folder):
    leave_file(folder)
    folder.chmod(0o500)


@pytest.mark.parametrize('use', [leave_file, leave_tree, lock, os.rmdir])
def test_each_user_gets_an_empty_folder_that_the_last_cannot_reach(root, use):
    folders = ScratchFolders(str(root))
    with folders.borrowed() as first:
        use(first)
    with folders.borrowed() as second:
        assert not first.exists()
        assert (os.listdir(second), second.stat().st_mode & 0o700) == ([], 0o700)
    assert [file for file in root.rglob('*') if not file.is_dir()] == []


def test_folders_in_use_differ_and_spare_ones_do_not_pile_up(root):
    folders = ScratchFolders(str(root))
    for _ in range(5):
        with folders.borrowed() as one, folders.borrowed() as other:
            assert one != other
    assert len(os.listdir(root)) == 2
