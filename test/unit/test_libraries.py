import os
import shutil

from gtest_explorer.system import libraries
from gtest_explorer.system.elf import linked_libraries


def test_programs_share_an_answer_only_if_they_ask_for_the_same(workspace, monkeypatch):
    asked = []
    monkeypatch.setattr(
        libraries, 'linked_libraries', lambda *a: asked.append(a[0]) or linked_libraries(*a)
    )
    plain = workspace.install('stock_main', name='plain')
    (own := workspace.root / 'own').mkdir()
    shutil.copy(next(p for p in linked_libraries(str(plain), '/', {})[0] if 'libm.so' in p), own)
    programs = [
        plain,
        workspace.install('scripted', name='alike'),
        workspace.install('stock_main', '-Wl,--no-as-needed', '-lresolv', name='more'),
        workspace.install('stock_main', '-Wl,-rpath,$ORIGIN/../own', name='elsewhere'),
    ]
    finder = libraries.Libraries()
    for program in map(str, programs):
        for env in ({}, {'LD_LIBRARY_PATH': str(own)}):
            assert finder.of(program, '/', env) == linked_libraries(program, '/', env)[0]
    assert set(map(os.path.basename, asked)) == {'plain', 'more', 'elsewhere'}
