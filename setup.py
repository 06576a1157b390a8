from xml.etree import ElementTree

from setuptools import Extension, setup

# Optional: without a compiler, nothing is forked or observed, which only costs time.
libraries = [
    Extension(
        f'gtest_explorer.system.{name}',
        [f'shim/{each}.c' for each in sources],
        libraries=['dl', 'pthread'],
        extra_link_args=link_arguments,
        optional=True,
        py_limited_api=True,
    )
    for name, sources, link_arguments in (
        ('fork_shim', ['fork_shim', 'fork_probe'], ['-Wl,-z,initfirst']),
        ('libobserver', ['observer'], []),
    )
]
setup(
    version=ElementTree.parse('package.xml').findtext('version'),
    ext_modules=libraries,
    # Neither uses Python, so one wheel serves every version.
    options={'bdist_wheel': {'py_limited_api': 'cp310'}},
)
