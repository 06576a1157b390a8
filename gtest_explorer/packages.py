"""A package of a workspace, as discovery finds it and as a build needs it."""

from gtest_explorer.plain_data import dataclass

# Its tests run only on request: most people have it in their workspace only to use it.
OWN_PACKAGE = 'gtest_explorer'


@dataclass(frozen=True)
class Package:
    """A ROS package, another package that colcon builds, or a plain CMake project."""

    name: str
    source: str
    build: str
    is_ros: bool
    build_type: str = 'cmake'
    # What colcon would pass to CTest.
    ctest_arguments: tuple[str, ...] = ()
    # What colcon's metadata adds to the arguments of CMake.
    cmake_arguments: tuple[str, ...] = ()
    # The names of the packages and groups that it declares to need, and of the groups it is in.
    needs: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    is_colcons: bool = True
    # Without CMake: what colcon runs to test it and with which variables, or why it cannot.
    test_command: tuple[str, ...] = ()
    test_variables: tuple[tuple[str, str], ...] = ()
    why_untestable: str = ''
    # Only a catalog's packages have these two.
    id: str = ''
    workspace: str = ''

    @property
    def uses_cmake(self) -> bool:
        return self.build_type in ('ament_cmake', 'cmake', 'catkin')

    @property
    def uses_python(self) -> bool:
        return self.build_type in ('ament_python', 'python')
