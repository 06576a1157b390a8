name: ROS distributions

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: '17 4 * * 1'

permissions:
  contents: read

jobs:
  colcon:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        distribution: [humble, jazzy, lyrical]
    container: ros:${{ matrix.distribution }}
    env:
      GTEST_EXPLORER_TESTS: '1'
      ROS_AUTOMATIC_DISCOVERY_RANGE: LOCALHOST
      ROS_LOCALHOST_ONLY: ${{ matrix.distribution == 'humble' && '1' || '0' }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          path: src/gtest_explorer
      - name: Install the dependencies
        run: |
          apt-get update
          rosdep update --rosdistro "$ROS_DISTRO"
          rosdep install --from-paths src --ignore-src -y
      - name: Build
        run: |
          # shellcheck source=/dev/null
          source "/opt/ros/$ROS_DISTRO/setup.bash"
          colcon build
      - name: Test
        run: |
          source install/setup.bash
          colcon test --return-code-on-test-failure --event-handlers console_direct+
          colcon test-result --verbose
      - name: Run the examples
        run: |
          source install/setup.bash
          cd src/gtest_explorer/examples
          colcon build
          colcon gtest-explore run
