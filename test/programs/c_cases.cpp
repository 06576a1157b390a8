// Makes Google Test cases of what a C file defines, since C compiles a hundred times faster.
#include <gtest/gtest.h>

extern "C" const char * names[];
extern "C" int holds();

struct Check : testing::Test
{
  void TestBody() override {EXPECT_TRUE(holds());}
};

int main(int argc, char ** argv)
{
  testing::InitGoogleTest(&argc, argv);
  for (const char ** name = names; *name; ++name) {
    testing::RegisterTest("C", *name, nullptr, nullptr, "", 0, []() -> Check * {return new Check;});
  }
  return RUN_ALL_TESTS();
}
