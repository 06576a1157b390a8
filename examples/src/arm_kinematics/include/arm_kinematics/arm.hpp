#pragma once

#include <optional>

namespace arm_kinematics
{

struct Point { double x, y; };
struct Angles { double shoulder, elbow; };

/// A planar arm with two links, measured in metres and radians.
struct Arm
{
  double upper, fore;

  Point forward(Angles angles) const;
  std::optional<Angles> inverse(Point goal) const;
};

template<typename T>
struct JointLimits
{
  T low, high;

  bool allows(T angle) const { return low <= angle && angle <= high; }
  T clamp(T angle) const { return angle < low ? low : angle > high ? high : angle; }
};

}  // namespace arm_kinematics
