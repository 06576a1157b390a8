from setuptools import Extension, setup

# Without a compiler, every test starts the plain way.
shim = Extension(
    'gtest_explorer.system.fork_shim', ['shim/fork_shim.c'], libraries=['dl'], optional=True
)
setup(ext_modules=[shim])
