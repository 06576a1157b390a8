"""A package of a workspace, as discovery finds it and as a build needs it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Package:
    """A ROS package, another package that colcon builds, or a plain CMake project."""

    name: str
    source: str
    build: str
    is_ros: bool
    build_type: str = 'cmake'
    # What colcon's defaults and metadata would pass to CTest.
    ctest_arguments: tuple[str, ...] = ()
    # What colcon's metadata adds to the arguments of CMake.
    cmake_arguments: tuple[str, ...] = ()
    # The names of the packages and groups that it declares to need, and of the groups it is in.
    needs: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    is_colcons: bool = True
    # Only a catalog's packages have these two.
    id: str = ''
    workspace: str = ''

    @property
    def uses_cmake(self) -> bool:
        return self.build_type in ('ament_cmake', 'cmake', 'catkin')
