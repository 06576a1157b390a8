# Makes and enters the development environment. Sourced by ./dev, which sets $root.

state="$root/.dev"
BUILD_PACKAGES=(build-essential cmake git python3-dev python3-venv)
TEST_PACKAGES=(
  catch2 doctest-dev fontconfig fonts-dejavu-core gdb gdbserver libdbus-1-3 libgl1 libglib2.0-bin
  libgmock-dev libgtest-dev liblttng-ust-dev libxkbcommon0 lldb ninja-build valgrind
)
# A ROS from apt may be only the base.
[[ -z "$ROS_DISTRO" || ! -d "/opt/ros/$ROS_DISTRO" ]] ||
  TEST_PACKAGES+=("ros-$ROS_DISTRO-"{ament-cmake-ros,python-qt-binding})
COMPAT_PACKAGES=(
  chromium clang firefox-esr gcovr googletest iproute2 libabsl-dev libclang-rt-dev libegl1 libre2-dev
  llvm meson nginx-light openssl pkg-config
)
EDITOR_PACKAGES=(chromium)
BENCH_PACKAGES=(libfastrtps-dev)

say() { echo "dev: $*" >&2; }

install_system_packages() {
  local missing=() package as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "installing system packages: ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# make_environment FOLDER PYTHON VENV_OPTION REQUIREMENTS...: does nothing while the pins are unchanged.
make_environment() {
  local folder=$1 python=$2 option=$3 stamp file arguments=()
  shift 3
  stamp=$({ echo "$folder"; cat "$@" "$root"/tools/{environment.sh,finish_ros_prefix.py}; } | sha256sum)
  [[ -x "$folder/bin/python" && $(cat "$folder/stamp" 2>/dev/null) == "$stamp" ]] && return 0
  say "making a Python environment in ${folder#"$root/"}"
  "${PYTHON:-$python}" -m venv --clear $option "$folder"
  # Ours would be written over the one that venv brings, and mix two versions.
  "$folder/bin/python" -m pip uninstall --quiet --yes setuptools >"$folder/pip.log" 2>&1 || true
  for file in "$@"; do arguments+=(-r "$file"); done
  "$folder/bin/python" -m pip install --quiet --no-deps --ignore-installed "${arguments[@]}" \
    >"$folder/pip.log" 2>&1 || { tail -n 20 "$folder/pip.log" >&2; return 1; }
  [[ -d "$folder/share/ament_index" ]] && "$folder/bin/python" "$root/tools/finish_ros_prefix.py"
  echo "$stamp" >"$folder/stamp"
}

enter_environment() {
  if [[ -n "$ROS_DISTRO" && -z "$GTEST_EXPLORER_WHEEL_ROS" ]]; then
    flavour="sourced-$ROS_DISTRO"
    local pytest=pytest-9
    [[ $ROS_DISTRO < lyrical ]] && pytest=pytest-7
    make_environment "$state/$flavour/python" python3 --system-site-packages "$root/requirements/"{tools,"$pytest"}.txt
    export PATH="$state/$flavour/python/bin:$PATH"
  else
    flavour=${WHEELS:-kilted}
    # The system's Python is the one that ROS uses, and is faster than one built by pyenv.
    make_environment "$state/$flavour/python" /usr/bin/python3 '' "$root/requirements/"{tools,pytest-9,"$flavour"}.txt
    source "$state/$flavour/python/setup.sh"
  fi
  # colcon's setup scripts cannot call a Python whose path has a space, as this clone's may.
  COLCON_PYTHON_EXECUTABLE=$(readlink -f "$state/$flavour/python/bin/python")
  export COLCON_PYTHON_EXECUTABLE
  export ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST
  # Tests and benchmarks start the command thousands of times, and it would be compiled each time.
  unset PYTHONDONTWRITEBYTECODE
}

# Python files are linked, so only a changed list of files, interface or manifest needs a build.
build_package() {
  local workspace="$state/$flavour" stamp
  stamp=$(cd "$root" && {
    cat "$workspace/python/stamp" CMakeLists.txt package.xml setup.cfg msg/* srv/* resource/* shim/*
    find gtest_explorer launch scripts -type f -not -name '*.pyc' | sort
  } | sha256sum)
  (
    flock 9
    [[ $(cat "$workspace/install/stamp" 2>/dev/null) == "$stamp" ]] && exit 0
    say 'building gtest_explorer'
    cd "$workspace"
    [[ -d install ]] && find install src -xtype l -delete
    # CMake refuses include paths below the source folder, where the wheels are, so it gets links.
    mkdir -p src/gtest_explorer
    ln -sf "$root"/* src/gtest_explorer
    colcon build --base-paths src --symlink-install --event-handlers desktop_notification- >&2
    echo "$stamp" >install/stamp
  ) 9>"$workspace/lock"
  source "$workspace/install/local_setup.bash"
}

prepare() {
  install_system_packages "${BUILD_PACKAGES[@]}" "$@"
  enter_environment
  build_package
}
