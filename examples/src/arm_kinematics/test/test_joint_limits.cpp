#include <gtest/gtest.h>

#include "arm_kinematics/arm.hpp"

template<typename T>
class Limits : public testing::Test
{
protected:
  const arm_kinematics::JointLimits<T> limits{-2, 2};
};

using Scalars = testing::Types<float, double>;
TYPED_TEST_SUITE(Limits, Scalars);

TYPED_TEST(Limits, RejectsOutOfRange)
{
  EXPECT_TRUE(this->limits.allows(2));
  EXPECT_FALSE(this->limits.allows(2.5));
}

TYPED_TEST(Limits, ClampsToTheNearestEnd)
{
  EXPECT_EQ(this->limits.clamp(-7), -2);
  EXPECT_EQ(this->limits.clamp(1), 1);
}
