#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>

#include "../odometry.hpp"

TEST_CASE("Reversing counts backwards") {
  CHECK(millimetres(-100) == -millimetres(100));
}
