// Has Google Test's own main(). It logs each start.
// It runs the commands in $AT_START, $IN_CASE and $AT_EXIT.

#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>

static int run(const char * variable)
{
  const char * command = std::getenv(variable);
  return command ? std::system(command) : 0;
}

static const int started = (std::ofstream("log.txt", std::ios::app) << "start" << std::endl, run("AT_START"));
static const int ends = std::atexit([] {run("AT_EXIT");});

#ifdef ALL_DISABLED
TEST(S, DISABLED_off) {}
#else
TEST(S, first) {EXPECT_EQ(started, 0);}
TEST(S, middle)
{
  const int status = run("IN_CASE");
  if (WEXITSTATUS(status) == 7) {std::exit(0);}
  EXPECT_EQ(status, 0);
}
TEST(S, DISABLED_off) {}
TEST(S, last) {GTEST_SKIP() << "not today";}
#endif
