// A shared library that holds Google Test and one case, named by -DCASE.

#include <gtest/gtest.h>

#define NAMED_TEST(name) TEST(Library, name)
NAMED_TEST(CASE) {}

int run_cases(int argc, char ** argv)
{
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
