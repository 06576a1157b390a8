#include <gtest/gtest.h>

#line 7 "where.cpp"
TEST(S, a) {}
