#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_macros.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include "../odometry.hpp"

TEST_CASE("One turn covers the circumference") {
  CHECK(millimetres(100) == 314);
}
