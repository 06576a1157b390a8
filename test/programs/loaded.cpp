// A library that does what LOADED_DOES says while it loads, and logs each time that it is loaded.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>

__attribute__((constructor)) static void load()
{
  FILE * log = fopen("loads.txt", "a");
  fputs("loaded\n", log);
  fclose(log);
  const std::string does = getenv("LOADED_DOES") ? getenv("LOADED_DOES") : "";
  if (does == "thread") {std::thread(pause).detach();}
  if (does == "descriptor") {open("/dev/null", O_RDONLY);}
  if (does == "share") {mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);}
  if (does == "setenv") {setenv("FROM_LIBRARY", "1", 1);}
  if (does == "getenv") {getenv("ROS_DOMAIN_ID");}
  if (does == "print") {puts("loading");}
}
