// Finds out whether a program's libraries may be initialised once for many tests.
// An initialiser that asks for the time, the process id, a random number or a data file would give
// every forked test the answer of the server. So a throwaway process runs the initialisers first,
// and may only use memory and read the system's own files. The shim is linked with -z initfirst.

#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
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
#define PATH_ARGUMENT gregs[REG_RSI]
#define FLAGS_ARGUMENT gregs[REG_RDX]
#define RESULT gregs[REG_RAX]
#elif defined(__aarch64__)
#define PATH_ARGUMENT regs[1]
#define FLAGS_ARGUMENT regs[2]
#define RESULT regs[0]
#endif

// In an argument that openat does not use, this marks a call that we have checked.
#define CHECKED 0x67746578
#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define JUMP(test, value, yes, no) BPF_JUMP(BPF_JMP | test | BPF_K, value, yes, no)
#define TRAP BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP)
#define ALLOW BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define HARMLESS(name) JUMP(BPF_JEQ, SYS_ ## name, 0, 1), ALLOW

__attribute__((visibility("hidden"))) int is_probe;

// The explorer then starts each test by exec.
static void refuse(void) {_exit(125);}

static int is_systems(const char * path)
{
  static const char * const folders[] = {
    "/etc/", "/lib/", "/usr/lib/", "/usr/share/", "/sys/devices/system/", "/proc/cpuinfo"};
  for (size_t n = 0; n < sizeof folders / sizeof *folders; ++n) {
    if (!strncmp(path, folders[n], strlen(folders[n]))) {return 1;}
  }
  return 0;
}

static void on_trap(int number, siginfo_t * info, void * context)
{
#ifdef RESULT
  mcontext_t * call = &((ucontext_t *)context)->uc_mcontext;
  const char * path = (const char *)call->PATH_ARGUMENT;
  const long flags = call->FLAGS_ARGUMENT;
  if (number == SIGSYS && info->si_syscall == SYS_openat && !(flags & O_ACCMODE) && is_systems(path)) {
    call->RESULT = syscall(SYS_openat, AT_FDCWD, path, flags, 0, CHECKED);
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
    HARMLESS(getegid), HARMLESS(prlimit64),
    // For the files that it may open.
    HARMLESS(read), HARMLESS(pread64), HARMLESS(lseek), HARMLESS(close), HARMLESS(fstat),
    HARMLESS(getdents64),
    JUMP(BPF_JEQ, SYS_newfstatat, 0, 4), LOAD(args[3]), JUMP(BPF_JSET, AT_EMPTY_PATH, 0, 1), ALLOW, TRAP,
    JUMP(BPF_JEQ, SYS_mmap, 0, 4), LOAD(args[3]), JUMP(BPF_JSET, MAP_SHARED, 1, 0), ALLOW, TRAP,
    JUMP(BPF_JEQ, SYS_openat, 0, 3), LOAD(args[4]), JUMP(BPF_JEQ, CHECKED, 0, 1), ALLOW, TRAP};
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

// This runs before any other initialiser, so the C library has not set `environ` yet.
__attribute__((constructor)) static void probe(int count, char ** arguments, char ** variables)
{
  static const char channel[] = "GTEST_EXPLORER_FORK_CHANNEL=";
  (void)count, (void)arguments;
  while (*variables && strncmp(*variables, channel, sizeof channel - 1)) {++variables;}
  if (!*variables) {return;}
  int status;
  const pid_t child = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
  if (!child) {
    is_probe = 1;
    confine();
  } else if (child < 0 || waitpid(child, &status, 0) != child || status) {
    refuse();
  }
}
