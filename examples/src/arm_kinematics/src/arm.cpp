#include "arm_kinematics/arm.hpp"

#include <cmath>

namespace arm_kinematics
{

Point Arm::forward(Angles angles) const
{
  const double wrist = angles.shoulder + angles.elbow;
  return {
    upper * std::cos(angles.shoulder) + fore * std::cos(wrist),
    upper * std::sin(angles.shoulder) + fore * std::sin(wrist)};
}

std::optional<Angles> Arm::inverse(Point goal) const
{
  const double cosine =
    (goal.x * goal.x + goal.y * goal.y - upper * upper - fore * fore) / (2 * upper * fore);
  if (std::abs(cosine) > 1) {
    return std::nullopt;
  }
  const double elbow = std::acos(cosine);
  const double offset = std::atan2(fore * std::sin(elbow), upper + fore * cosine);
  return Angles{std::atan2(goal.y, goal.x) - offset, elbow};
}

}  // namespace arm_kinematics
