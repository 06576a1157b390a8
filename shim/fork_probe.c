// Finds out whether a program, or its libraries, may be initialised once for many tests.
// An initialiser that asks for the time, the process id, a random number or a data file would give
// every forked test the answer of the server. So a throwaway process runs the initialisers first,
// and may only use memory and read the system's own files. The shim is linked with -z initfirst.

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#if defined(__x86_64__)
#define ARGUMENT_1 gregs[REG_RDI]
#define ARGUMENT_2 gregs[REG_RSI]
#define ARGUMENT_3 gregs[REG_RDX]
#define ARGUMENT_4 gregs[REG_R10]
#define RESULT gregs[REG_RAX]
#elif defined(__aarch64__)
#define ARGUMENT_1 regs[0]
#define ARGUMENT_2 regs[1]
#define ARGUMENT_3 regs[2]
#define ARGUMENT_4 regs[3]
#define RESULT regs[0]
#endif

// As a fifth argument, which the calls on files do not have, this marks one that we have checked.
#define CHECKED 0x67746578
#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define JUMP(test, value, yes, no) BPF_JUMP(BPF_JMP | test | BPF_K, value, yes, no)
#define TRAP BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP)
#define ALLOW BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define HARMLESS(name) JUMP(BPF_JEQ, SYS_ ## name, 0, 1), ALLOW

__attribute__((visibility("hidden"))) int is_probe;

// ROS from apt links LTTng, which starts threads and looks for its daemon while it loads. So each
// child initialises LTTng for itself, and before it libnuma, which LTTng needs.
typedef void initialiser(int, char **, char **);
static struct initialisers {initialiser * first, ** others; size_t count;} lttng, numa;

// The explorer then starts each test by exec.
static void refuse(void) {_exit(125);}

static int is_systems(const char * path)
{
  static const char * const folders[] = {
    "/etc/", "/lib/", "/usr/lib/", "/usr/share/", "/sys/devices/system/", "/proc/cpuinfo",
    "/proc/sys/crypto/"};
  for (size_t n = 0; n < sizeof folders / sizeof *folders; ++n) {
    if (!strncmp(path, folders[n], strlen(folders[n]))) {return 1;}
  }
  return 0;
}

// Whether the loader has made a call, as for dlopen. What that loads is probed like the rest.
static int is_loaders(const void * address)
{
  const ElfW(Ehdr) * loader = (const void *)getauxval(AT_BASE);
  const ElfW(Phdr) * parts = (const void *)((const char *)loader + loader->e_phoff);
  for (int n = 0; n < loader->e_phnum; ++n) {
    const uintptr_t offset = (uintptr_t)address - (uintptr_t)loader - parts[n].p_vaddr;
    if (parts[n].p_type == PT_LOAD && offset < parts[n].p_memsz) {return 1;}
  }
  return 0;
}

// Makes a trapped call if it only looks at a file of the system's or at a library.
static void on_trap(int number, siginfo_t * info, void * context)
{
#ifdef RESULT
  mcontext_t * call = &((ucontext_t *)context)->uc_mcontext;
  long kind = number == SIGSYS ? info->si_syscall : -1;
  long given[] = {call->ARGUMENT_1, call->ARGUMENT_2, call->ARGUMENT_3, call->ARGUMENT_4};
#ifdef SYS_access
  if (kind == SYS_access) {
    kind = SYS_faccessat, given[2] = given[1], given[1] = given[0], given[0] = AT_FDCWD;
  }
#endif
  const int only_looks = kind == SYS_faccessat || kind == SYS_newfstatat ||
    (kind == SYS_openat && !(given[2] & O_ACCMODE));
  if (only_looks && (is_systems((const char *)given[1]) || is_loaders(info->si_call_addr))) {
    const long result = syscall(kind, given[0], given[1], given[2], given[3], CHECKED);
    call->RESULT = result < 0 ? -errno : result;
    return;
  }
#endif
  refuse();
}

static void confine(void)
{
  struct sock_filter code[] = {
    LOAD(nr), HARMLESS(brk), HARMLESS(munmap), HARMLESS(mprotect), HARMLESS(mremap),
    HARMLESS(madvise), HARMLESS(futex), HARMLESS(rt_sigaction), HARMLESS(rt_sigprocmask),
    HARMLESS(rt_sigreturn), HARMLESS(sigaltstack), HARMLESS(exit_group), HARMLESS(uname),
    HARMLESS(sched_getaffinity), HARMLESS(getuid), HARMLESS(geteuid), HARMLESS(getgid),
    HARMLESS(getegid), HARMLESS(prlimit64), HARMLESS(membarrier), HARMLESS(getcwd),
    // For the files that it may open.
    HARMLESS(read), HARMLESS(pread64), HARMLESS(lseek), HARMLESS(close), HARMLESS(fstat),
    HARMLESS(getdents64),
    JUMP(BPF_JEQ, SYS_mmap, 0, 4), LOAD(args[3]), JUMP(BPF_JSET, MAP_SHARED, 1, 0), ALLOW, TRAP,
    JUMP(BPF_JEQ, SYS_newfstatat, 0, 2), LOAD(args[3]), JUMP(BPF_JSET, AT_EMPTY_PATH, 4, 2),
    JUMP(BPF_JEQ, SYS_faccessat, 1, 0), JUMP(BPF_JEQ, SYS_openat, 0, 3),
    LOAD(args[4]), JUMP(BPF_JEQ, CHECKED, 0, 1), ALLOW, TRAP};
  const struct sock_fprog filter = {sizeof code / sizeof *code, code};
  const struct sigaction action = {.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO};
  // The first allocation asks for a random number, which is no library's doing.
  void * volatile first = malloc(1);
  free(first);
  // The clock is read in the vDSO, without a call. Only its whole mapping can be protected.
  char * vdso = (char *)getauxval(AT_SYSINFO_EHDR);
  for (long pages = 1; vdso && mprotect(vdso, pages * getpagesize(), PROT_READ); ++pages) {
    if (pages == 16) {refuse();}
  }
  if (sigaction(SIGSYS, &action, NULL) || sigaction(SIGSEGV, &action, NULL) ||
    prctl(PR_SET_DUMPABLE, 0L, 0L, 0L, 0L) || prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) ||
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)) {refuse();}
}

// A wheel's copy has a hash in its name, as in liblttng-ust-1a2b3c4d.so.
static int is_named(const char * path, const char * stem)
{
  const char * rest = strstr(path, stem);
  if (!rest) {return 0;}
  rest += strlen(stem);
  return !strncmp(rest, ".so", 3) || (*rest == '-' && strspn(rest + 1, "0123456789abcdef") == 8);
}

static void do_nothing(void) {}

static void overwrite(ElfW(Dyn) * entry, ElfW(Addr) value)
{
  void * page = (void *)((uintptr_t)&entry->d_un & -(uintptr_t)getpagesize());
  if (mprotect(page, 1, PROT_READ | PROT_WRITE)) {refuse();}
  entry->d_un.d_ptr = value;
}

// Hides a library's initialisers from the loader. Returns them, or none if it is not loaded.
static struct initialisers postpone(const char * stem)
{
  struct initialisers found = {NULL, NULL, 0};
  const struct link_map * library = _r_debug.r_map;
  while (library && !is_named(library->l_name, stem)) {library = library->l_next;}
  for (ElfW(Dyn) * entry = library ? library->l_ld : NULL; entry && entry->d_tag; ++entry) {
    if (entry->d_tag == DT_INIT) {
      found.first = (initialiser *)(library->l_addr + entry->d_un.d_ptr);
      overwrite(entry, (uintptr_t)do_nothing - library->l_addr);
    } else if (entry->d_tag == DT_INIT_ARRAY) {
      found.others = (initialiser **)(library->l_addr + entry->d_un.d_ptr);
    } else if (entry->d_tag == DT_INIT_ARRAYSZ) {
      found.count = entry->d_un.d_val / sizeof *found.others;
      overwrite(entry, 0);
    }
  }
  return found;
}

static void run(struct initialisers each, int count, char ** arguments)
{
  if (each.first) {each.first(count, arguments, environ);}
  for (size_t n = 0; n < each.count; ++n) {each.others[n](count, arguments, environ);}
}

__attribute__((visibility("hidden"))) void run_postponed(int count, char ** arguments)
{
  run(numa, count, arguments);
  run(lttng, count, arguments);
}

// This runs before any other initialiser, so the C library has not set `environ` yet.
__attribute__((constructor)) static void probe(int count, char ** arguments, char ** variables)
{
  static const char point[] = "GTEST_EXPLORER_FORK_POINT=";
  (void)count, (void)arguments;
  while (*variables && strncmp(*variables, point, sizeof point - 1)) {++variables;}
  if (!*variables || !strcmp(*variables + sizeof point - 1, "imported")) {return;}
  lttng = postpone("/liblttng-ust");
  if (lttng.count) {numa = postpone("/libnuma");}
  int status;
  const pid_t child = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
  if (!child) {
    is_probe = 1;
    confine();
  } else if (child < 0 || waitpid(child, &status, 0) != child || status) {
    refuse();
  }
}
