// Cases that are hard to choose or to read: for Catch2 and, with -DDOCTEST, doctest.

#if defined(DOCTEST)
#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>

TEST_SUITE("left") {TEST_CASE("twin") {CHECK(true);}}
TEST_SUITE("right") {
  TEST_CASE("twin") {CHECK(false);}
}
TEST_CASE("prints tags") {printf("<TestCase name=\"ghost\">\n</TestCase> vector<Message>\n");}

#else
#if __has_include(<catch2/catch_all.hpp>)
#include <catch2/catch_all.hpp>
#else
#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>
#endif

static void passes() {CHECK(true);}

// As a node does, it keeps all that follows --ros-args from the framework.
int main(int count, char ** words)
{
  for (int n = 100; n < 700; ++n) {
    const std::string name = std::to_string(n) + std::string(150, 'x');
    REGISTER_TEST_CASE(passes, name);
  }
  int own = 0;
  while (own < count && words[own] != std::string("--ros-args")) {++own;}
  return count - own == 3 ? Catch::Session().run(own, words) : 9;
}
#endif
