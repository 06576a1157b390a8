"""What a container allows."""

import pytest

from gtest_explorer.system.limits import usable_cpus, usable_memory


@pytest.mark.parametrize(
    ('cgroup', 'files'),
    [
        (
            '0::/a/b',
            {'a/b/cpu.max': 'max 100000', 'a/cpu.max': '50000 100000', 'memory.max': '4096'},
        ),
        (
            '2:cpu,cpuacct:/elsewhere\n1:memory:/a',
            {
                'cpu/cpu.cfs_quota_us': '100000',
                'cpu/cpu.cfs_period_us': '100000',
                'memory/a/memory.limit_in_bytes': '4096',
            },
        ),
    ],
)
def test_the_tightest_cgroup_counts(tmp_path, cgroup, files):
    files = {f'sys/fs/cgroup/{name}': text for name, text in files.items()}
    files |= {'proc/self/cgroup': cgroup, 'proc/meminfo': 'MemAvailable:  100 kB'}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert (usable_cpus(tmp_path), usable_memory(tmp_path)) == (1, 4096)
