// feature: ROS isolation outside ROS packages
// support: supported
// summary: The command line leaves such a target in the caller's domain; a server never does.
// paths: differ, tests must not hear the server
// settings: {setup_scripts: [peers.sh]}
// call: run -v

#include <gtest/gtest.h>

TEST(Domain, isReported)
{
  GTEST_SKIP() << (getenv("ROS_STATIC_PEERS") == nullptr ? "isolated" : "the caller's");
}
