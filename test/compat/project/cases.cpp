#include <gtest/gtest.h>

#include <cstdlib>

TEST(Plain, passes) {EXPECT_STREQ(std::getenv("ROBOT"), "r2");}
TEST(Plain, fails) {EXPECT_EQ(1, 2) << "café";}
TEST(Plain, crashes) {std::puts("last words"); std::abort();}
TEST(Plain, exitsEarly) {std::exit(0);}
TEST(Plain, skips) {GTEST_SKIP();}
TEST(Plain, DISABLED_off) {}
TEST(Plain, größe) {}
TEST(BrakeDeathTest, dies) {EXPECT_DEATH(std::abort(), "");}

namespace arm
{
struct Joint : testing::TestWithParam<int> {};
TEST_P(Joint, turns) {EXPECT_LT(GetParam(), 2);}
INSTANTIATE_TEST_SUITE_P(All, Joint, testing::Values(1, 2));

template<typename T> struct Limits : testing::Test {};
TYPED_TEST_SUITE(Limits, testing::Types<int>);
TYPED_TEST(Limits, hold) {}
}
