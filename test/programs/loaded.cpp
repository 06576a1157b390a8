// A library that does what LOADED_DOES says while it loads.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>

__attribute__((constructor)) static void load()
{
  const std::string does = getenv("LOADED_DOES") ? getenv("LOADED_DOES") : "";
  char seed[8];
  if (does == "thread") {std::thread(pause).detach();}
  if (does == "descriptor") {open("/etc/passwd", O_RDONLY);}
  if (does == "share") {mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);}
  if (does == "setenv") {setenv("FROM_LIBRARY", "1", 1);}
  if (does == "getenv") {getenv("ROS_DOMAIN_ID");}
  if (does == "print") {puts("loading");}
  if (does == "pid") {getpid();}
  if (does == "clock") {std::chrono::steady_clock::now();}
  if (does == "random") {getrandom(seed, sizeof seed, 0);}
  if (does == "alarm") {alarm(600);}
  if (does == "data") {close(open("gtest_explorer.yaml", O_RDONLY));}
  if (does == "cpus") {std::thread::hardware_concurrency();}
}
