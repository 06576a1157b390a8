// Has Google Test's own main(). It logs each start, and runs the commands in $AT_START and $IN_CASE.

#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>

static int run(const char * variable)
{
  const char * command = std::getenv(variable);
  return command ? std::system(command) : 0;
}

static const int started = (std::ofstream("log.txt", std::ios::app) << "start" << std::endl, run("AT_START"));

TEST(S, first) {EXPECT_EQ(started, 0);}
TEST(S, middle)
{
  const int status = run("IN_CASE");
  if (WEXITSTATUS(status) == 7) {std::exit(0);}
  EXPECT_EQ(status, 0);
}
TEST(S, DISABLED_off) {}
TEST(S, last) {GTEST_SKIP() << "not today";}
