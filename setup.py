from setuptools import Extension, setup

# Optional: without a compiler, every test starts the plain way.
shim = Extension(
    'gtest_explorer.system.fork_shim',
    ['shim/fork_shim.c'],
    libraries=['dl'],
    optional=True,
    py_limited_api=True,
)
# The shim does not use Python, so one wheel serves every version.
setup(ext_modules=[shim], options={'bdist_wheel': {'py_limited_api': 'cp310'}})
