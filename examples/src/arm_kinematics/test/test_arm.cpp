#include <gtest/gtest.h>

#include "arm_kinematics/arm.hpp"

namespace arm_kinematics
{

const Arm kArm{0.4, 0.3};

TEST(Forward, StretchedArmReachesItsFullLength)
{
  const Point tip = kArm.forward({0, 0});
  EXPECT_DOUBLE_EQ(tip.x, 0.7);
  EXPECT_DOUBLE_EQ(tip.y, 0.0);
}

TEST(Inverse, RejectsAGoalOutOfReach)
{
  EXPECT_FALSE(kArm.inverse({1.0, 1.0}));
}

TEST(Inverse, DISABLED_PrefersElbowUp)
{
  EXPECT_LT(kArm.inverse({0.5, 0.1})->elbow, 0);
}

class RoundTrip : public testing::TestWithParam<Point> {};

TEST_P(RoundTrip, ReturnsToTheGoal)
{
  const auto angles = kArm.inverse(GetParam());
  ASSERT_TRUE(angles);
  EXPECT_NEAR(kArm.forward(*angles).x, GetParam().x, 1e-9);
  EXPECT_NEAR(kArm.forward(*angles).y, GetParam().y, 1e-9);
}

INSTANTIATE_TEST_SUITE_P(
  Reachable, RoundTrip, testing::Values(Point{0.5, 0.1}, Point{-0.2, 0.4}, Point{0.0, -0.6}));

}  // namespace arm_kinematics
