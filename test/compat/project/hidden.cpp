// Faults that lie outside any case's assertions. $FAULT chooses one.

#include <gtest/gtest.h>

#include <cstdlib>

static bool wanted(const std::string & fault)
{
  return std::getenv("FAULT") && fault == std::getenv("FAULT");
}

struct World : testing::Environment
{
  void SetUp() override {ASSERT_FALSE(wanted("global_set_up"));}
  void TearDown() override {ASSERT_FALSE(wanted("global_tear_down"));}
};
const auto * world = testing::AddGlobalTestEnvironment(new World);

struct Suite : testing::Test
{
  static void SetUpTestSuite() {ASSERT_FALSE(wanted("suite_set_up"));}
  static void TearDownTestSuite() {ASSERT_FALSE(wanted("suite_tear_down"));}
};

TEST_F(Suite, first)
{
  for (int i = 0; i < 100 && wanted("leak"); ++i) {EXPECT_NE(new int[64], nullptr);}
}
TEST_F(Suite, second) {}
