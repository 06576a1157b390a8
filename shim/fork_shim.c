// Preloaded into a test program, this stops it where GTEST_EXPLORER_FORK_POINT says, and then
// has a child ready for each request of the explorer, one at a time.
// gtest_explorer/system/fork_server.py is the other end, and describes the points.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

// Newer than Ubuntu 22.04's headers.
#define POPULATE_WRITE 23
#define SMALL_HEAP (8 << 20)

enum {READY, STARTED, ENDED};

struct answer {int64_t kind, value, cpu_microseconds, peak_kilobytes;};

// `size` bytes follow it: the folder, the arguments and the variables, each with a NUL.
struct request {uint32_t size, arguments, variables;};

typedef int start_function(void *, int, char **, void *, void *, void *, void *);
typedef void hook(void);

// Set by fork_probe.c in its throwaway process.
extern int is_probe;
// Runs the initialisers that fork_probe.c has left to each child.
void run_postponed(int count, char ** arguments);

static int (* programs_main)(int, char **, char **);
static int channel;
static int is_loading = 1;
// The names of the variables that libraries have read while loading, each with a NUL.
static char names_read[64 * 1024];
static size_t names_size;
static struct prctl_mm_map layout;

// The explorer then starts the test by exec. No destructor may run, as no test has.
static void give_up_unless(int condition)
{
  if (!condition) {_exit(125);}
}

static char * value_of(const char * name)
{
  const size_t length = strlen(name);
  for (char ** entry = environ; entry && *entry; ++entry) {
    if (!strncmp(*entry, name, length) && (*entry)[length] == '=') {return *entry + length + 1;}
  }
  return NULL;
}

char * getenv(const char * name)
{
  const size_t size = strlen(name) + 1;
  if (is_loading) {
    give_up_unless(names_size + size <= sizeof names_read);
    memcpy(names_read + names_size, name, size);
    names_size += size;
  }
  return value_of(name);
}

char * secure_getenv(const char * name) {return getenv(name);}

static void tell(const void * data, size_t size)
{
  give_up_unless(send(channel, data, size, MSG_NOSIGNAL) == (ssize_t)size);
}

// Sends the names that were read, an empty name, and the environment as the libraries left it.
static void tell_ready(void)
{
  struct answer ready = {READY, (int64_t)names_size + 1, 0, 0};
  for (char ** entry = environ; *entry; ++entry) {ready.value += strlen(*entry) + 1;}
  tell(&ready, sizeof ready);
  tell(names_read, names_size);
  tell("", 1);
  for (char ** entry = environ; *entry; ++entry) {tell(*entry, strlen(*entry) + 1);}
}

// Reads where the kernel takes the parts of this process to be.
static void read_layout(void)
{
  char line[2048];
  FILE * file = fopen("/proc/self/stat", "re");
  give_up_unless(file && fgets(line, sizeof line, file));
  fclose(file);
  unsigned long long fields[52] = {0};
  char * text = strrchr(line, ')') + 4;
  for (int number = 4; number < 52; ++number) {fields[number] = strtoull(text, &text, 10);}
  layout = (struct prctl_mm_map) {
    .start_code = fields[26], .end_code = fields[27], .start_stack = fields[28],
    .start_data = fields[45], .end_data = fields[46], .start_brk = fields[47],
    .arg_start = fields[48], .arg_end = fields[49], .env_start = fields[50], .env_end = fields[51],
    .exe_fd = (uint32_t)-1};
}

// Makes /proc show the arguments and the environment that `layout` names.
static void apply_layout(void)
{
  layout.brk = (uintptr_t)sbrk(0);
  give_up_unless(!prctl(PR_SET_MM, PR_SET_MM_MAP, &layout, sizeof layout, 0));
}

// Waits for a request. Returns its text, and sets the terminal that came with it.
static char * receive(struct request * request, int * terminal)
{
  union {struct cmsghdr header; char room[CMSG_SPACE(sizeof(int))];} control;
  struct iovec part = {request, sizeof *request};
  struct msghdr message = {
    .msg_iov = &part, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
  give_up_unless(recvmsg(channel, &message, MSG_WAITALL) == sizeof *request);
  give_up_unless(CMSG_FIRSTHDR(&message) != NULL);
  memcpy(terminal, CMSG_DATA(&control.header), sizeof *terminal);
  char * text = malloc(request->size);
  give_up_unless(text && recv(channel, text, request->size, MSG_WAITALL) == (ssize_t)request->size);
  return text;
}

// Gives a new child all that exec would have. Returns its arguments.
static char ** become_test(const struct request * request, char * text, int terminal)
{
  give_up_unless(setsid() >= 0 && !chdir(text));
  give_up_unless(dup2(terminal, STDOUT_FILENO) >= 0 && dup2(terminal, STDERR_FILENO) >= 0);
  close(terminal);
  // As on a new stack: the arguments, a null pointer, the variables, a null pointer.
  char ** words = calloc(request->arguments + request->variables + 2, sizeof *words);
  give_up_unless(words != NULL);
  environ = words + request->arguments + 1;
  char * next = strchr(text, 0) + 1;
  layout.arg_start = (uintptr_t)next;
  for (uint32_t n = 0; n < request->arguments; ++n, next = strchr(next, 0) + 1) {words[n] = next;}
  layout.arg_end = layout.env_start = (uintptr_t)next;
  for (uint32_t n = 0; n < request->variables; ++n, next = strchr(next, 0) + 1) {environ[n] = next;}
  layout.env_end = (uintptr_t)next;
  apply_layout();
  const struct answer started = {STARTED, getpid(), 0, 0};
  tell(&started, sizeof started);
  close(channel);
  return words;
}

static void tell_end_of(pid_t child)
{
  int status;
  struct rusage usage;
  while (wait4(child, &status, 0, &usage) < 0) {give_up_unless(errno == EINTR);}
  const int64_t seconds = usage.ru_utime.tv_sec + usage.ru_stime.tv_sec;
  const int64_t rest = usage.ru_utime.tv_usec + usage.ru_stime.tv_usec;
  const struct answer ended = {ENDED, status, seconds * 1000000 + rest, usage.ru_maxrss};
  tell(&ended, sizeof ended);
}

// Google Test frees all its cases at the end, and so writes to most pages of the heap. One call
// copies them in less time than a fault for each takes. Before Linux 5.14 it does nothing.
static void copy_small_heap(void)
{
  const uintptr_t start = layout.start_brk & -(uintptr_t)getpagesize();
  const size_t size = (uintptr_t)sbrk(0) - start;
  if (size <= SMALL_HEAP) {madvise((void *)start, size, POPULATE_WRITE);}
}

static void call(hook * function)
{
  if (function) {function();}
}

// Forks for ever, and returns only in each child, with the arguments of its request.
// The hooks, which may be null, are called around each fork.
char ** gtest_explorer_serve(hook * before, hook * in_parent, hook * in_child)
{
  is_loading = 0;
  channel = atoi(value_of("GTEST_EXPLORER_FORK_CHANNEL"));
  read_layout();
  apply_layout();  // To find out now whether the kernel allows it.
  tell_ready();
  for (;;) {
    // Each child is ready before its request comes, and receives that itself.
    call(before);
    const pid_t child = fork();
    give_up_unless(child >= 0);
    call(child ? in_parent : in_child);
    if (!child) {
      copy_small_heap();
      struct request request;
      int terminal;
      char * text = receive(&request, &terminal);
      return become_test(&request, text, terminal);
    }
    tell_end_of(child);
  }
}

// Returns the count of the child's arguments.
static int serve_program(char *** arguments)
{
  if (is_probe) {_exit(0);}
  int count = 0;
  *arguments = gtest_explorer_serve(NULL, NULL, NULL);
  while ((*arguments)[count]) {++count;}
  run_postponed(count, *arguments);
  return count;
}

static int serve_in_place_of_main(int argc, char ** argv)
{
  argc = serve_program(&argv);
  return programs_main(argc, argv, environ);
}

// A program's entry point calls this. The C library's version runs its initialisers and main().
int __libc_start_main(
  void * main, int argc, char ** argv, void * init, void * fini, void * loader_fini, void * stack)
{
  start_function * start = (start_function *)dlsym(RTLD_NEXT, "__libc_start_main");
  const char * point = value_of("GTEST_EXPLORER_FORK_POINT");
  if (!point) {
    is_loading = 0;
  } else if (!strcmp(point, "loaded")) {
    argc = serve_program(&argv);
  } else if (!strcmp(point, "initialised")) {
    programs_main = main, main = serve_in_place_of_main;
  }
  return start(main, argc, argv, init, fini, loader_fini, stack);
}
