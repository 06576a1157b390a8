// A program whose own initialiser does what LOADED_DOES says. Each case prints when that ran.
#include <dlfcn.h>
#include <gtest/gtest.h>

#include "loaded.cpp"

// The CPU's counter is the one clock that a fork server cannot notice.
static unsigned long long ticks()
{
#ifdef __aarch64__
  unsigned long long count;
  asm volatile ("mrs %0, cntvct_el0" : "=r" (count));
  return count;
#else
  return __builtin_ia32_rdtsc();
#endif
}

static const unsigned long long initialised_at = ticks();

static void tell()
{
  printf("%s %llu\n", dlsym(RTLD_DEFAULT, "gtest_explorer_serve") ? "forked" : "exec", initialised_at);
}

TEST(S, a) {tell();}
TEST(S, b) {tell();}
TEST(S, c) {tell();}
