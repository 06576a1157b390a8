"""Compiles real Google Test programs, once for each content."""

import fcntl
import hashlib
import subprocess
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
PROGRAMS = REPOSITORY / 'test' / 'programs'
CACHE = REPOSITORY / '.dev' / 'programs'
GTEST = ('-lgtest_main', '-lgtest', '-pthread')


def compile_program(source, *flags, libraries=GTEST):
    """Return the binary of a source file, or of a name in test/programs."""
    source = source if isinstance(source, Path) else PROGRAMS / f'{source}.cpp'
    headers = b''.join(path.read_bytes() for path in sorted(PROGRAMS.glob('*.hpp')))
    key = repr((str(source), flags, libraries)).encode() + source.read_bytes() + headers
    binary = CACHE / hashlib.sha256(key).hexdigest()[:16] / source.stem
    binary.parent.mkdir(parents=True, exist_ok=True)
    with (binary.parent / 'lock').open('w') as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not binary.exists():
            partial = binary.with_suffix('.partial')
            command = ['g++', '-std=c++17', f'-I{PROGRAMS}', *flags, source, '-o', partial]
            subprocess.run([*command, *libraries], check=True)
            partial.rename(binary)
    return binary
