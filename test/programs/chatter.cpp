// Each case runs a real node on one shared topic, and fails if it hears any other.

#include <gtest/gtest.h>
#include <rcl/rcl.h>
#include <builtin_interfaces/msg/time.h>
#include <unistd.h>

#include <chrono>
#include <fstream>
#include <thread>

struct Chatter : testing::TestWithParam<int> {};

TEST_P(Chatter, hearsOnlyItself)
{
  auto init_options = rcl_get_zero_initialized_init_options();
  ASSERT_EQ(rcl_init_options_init(&init_options, rcl_get_default_allocator()), RCL_RET_OK);
  auto context = rcl_get_zero_initialized_context();
  ASSERT_EQ(rcl_init(0, nullptr, &init_options, &context), RCL_RET_OK);
  auto node = rcl_get_zero_initialized_node();
  auto node_options = rcl_node_get_default_options();
  node_options.enable_rosout = false;
  ASSERT_EQ(rcl_node_init(&node, "chatter", "", &context, &node_options), RCL_RET_OK);
  const auto * type = ROSIDL_GET_MSG_TYPE_SUPPORT(builtin_interfaces, msg, Time);
  auto publisher = rcl_get_zero_initialized_publisher();
  const auto publisher_options = rcl_publisher_get_default_options();
  ASSERT_EQ(rcl_publisher_init(&publisher, &node, type, "shared", &publisher_options), RCL_RET_OK);
  auto subscription = rcl_get_zero_initialized_subscription();
  const auto options = rcl_subscription_get_default_options();
  ASSERT_EQ(rcl_subscription_init(&subscription, &node, type, "shared", &options), RCL_RET_OK);

  // The time counts from when both nodes are up, so that a slow start hides nothing.
  std::ofstream{"up" + std::to_string(GetParam())};
  const std::string other = "up" + std::to_string(1 - GetParam());
  int own = 0, foreign = 0;
  for (int together = 0; together < 300; together += access(other.c_str(), F_OK) == 0) {
    builtin_interfaces__msg__Time message{GetParam(), 0};
    ASSERT_EQ(rcl_publish(&publisher, &message, nullptr), RCL_RET_OK);
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    while (rcl_take(&subscription, &message, nullptr, nullptr) == RCL_RET_OK) {
      ++(message.sec == GetParam() ? own : foreign);
    }
  }
  EXPECT_GT(own, 0);
  EXPECT_EQ(foreign, 0);
  EXPECT_EQ(rcl_subscription_fini(&subscription, &node), RCL_RET_OK);
  EXPECT_EQ(rcl_publisher_fini(&publisher, &node), RCL_RET_OK);
  EXPECT_EQ(rcl_node_fini(&node), RCL_RET_OK);
  EXPECT_EQ(rcl_shutdown(&context), RCL_RET_OK);
  EXPECT_EQ(rcl_context_fini(&context), RCL_RET_OK);
}
INSTANTIATE_TEST_SUITE_P(Two, Chatter, testing::Values(0, 1));
