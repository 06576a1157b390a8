// A test with a main() of its own, which uses Google Mock but has no TEST.
// It writes a line to log.txt, and exits with its argument.

#include <gmock/gmock.h>

#include <fstream>

int main(int, char ** argv)
{
  testing::MockFunction<void()> motor;
  EXPECT_CALL(motor, Call());
  motor.Call();
  std::ofstream("log.txt", std::ios::app) << "ran\n";
  return std::stoi(argv[1]);
}
