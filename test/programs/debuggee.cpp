#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <stdexcept>

static void crash_deep_inside() {*static_cast<volatile int *>(nullptr) = 1;}
static void wait_for_ever() {pause();}

TEST(Arm, reach) {}
TEST(Arm, reaches)
{
  std::ofstream log("log.txt");
  log << std::getenv("ROBOT") << "\n" << (std::getenv("GONE") ? "kept" : "unset") << "\n";
  log << testing::internal::GetArgvs().at(1) << "\n";
}
TEST(Arm, fails) {EXPECT_EQ(1 + 1, 3);}
TEST(Arm, throws) {throw std::runtime_error("jammed");}
TEST(Arm, crashes) {crash_deep_inside();}
TEST(Arm, hangs) {wait_for_ever();}
TEST(Arm, exitsBadly) {std::atexit([] {_exit(3);});}
TEST(Arm, DISABLED_old) {}
TEST(ArmDeathTest, dies) {EXPECT_DEATH(crash_deep_inside(), "");}

struct Joint : testing::TestWithParam<int> {};
TEST_P(Joint, turns) {}
INSTANTIATE_TEST_SUITE_P(All, Joint, testing::Values(5, 6));
