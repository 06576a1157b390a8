#include <gmock/gmock.h>

#include <cstdlib>
#include <fstream>

#include "battery_monitor/monitor.hpp"

namespace battery_monitor
{

struct MockAlarm : Alarm
{
  MOCK_METHOD(void, raise, (double), (override));
};

TEST(Monitor, StaysQuietWhenCharged)
{
  testing::StrictMock<MockAlarm> alarm;
  Monitor(4, alarm).sample(16.8);
}

TEST(Monitor, WarnsOnceDuringARecordedDischarge)
{
  const char * cells = std::getenv("BATTERY_CELLS");
  ASSERT_NE(cells, nullptr) << "the registration sets this variable";
  std::ifstream recording("discharge.txt");
  ASSERT_TRUE(recording) << "the registration sets the working directory";

  MockAlarm alarm;
  EXPECT_CALL(alarm, raise(13.1));
  Monitor monitor(std::atoi(cells), alarm);
  for (double volts; recording >> volts; ) {
    monitor.sample(volts);
  }
}

}  // namespace battery_monitor
