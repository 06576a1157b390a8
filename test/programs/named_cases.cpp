// The same cases for Catch2 2, Catch2 3 and, with -DDOCTEST, doctest.
// Each writes its name to log.txt. The variable TROUBLE says what the case "trouble" does.

#if defined(DOCTEST)
#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>
#elif __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_macros.hpp>
#else
#define CATCH_CONFIG_MAIN
#include <catch2/catch.hpp>
#endif

#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <stdexcept>
#include <string>

static void log(const std::string & line) {std::ofstream("log.txt", std::ios::app) << line + "\n";}

TEST_CASE("adds, then [rounds]") {
  log("adds");
  printf("<b>from adds</b> &\n");
}

TEST_CASE("trouble") {
  log("trouble");
  const std::string trouble = getenv("TROUBLE") ? getenv("TROUBLE") : "";
  const int joints = trouble == "fail" ? 5 : 6;
  printf("from trouble");
  CHECK(joints == 6);
  if (trouble == "throw") {throw std::runtime_error("a < b");}
  if (trouble == "crash") {raise(SIGSEGV);}
  if (trouble == "hang") {pause();}
  if (trouble == "exit") {_exit(0);}
  if (trouble == "at_exit") {atexit([] {_exit(3);});}
}

TEST_CASE("any * of \"x\" & <y>?") {
  log("any");
}

TEST_CASE("the last") {
  log("last");
}
