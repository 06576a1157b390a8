// Watches what a process tree does to files and sockets, through seccomp's notifications.
// The explorer loads this library. One of its threads takes the filter, and each process that it
// starts inherits that. Another thread records each call, and lets it go on unchanged. That thread
// never uses malloc, whose lock the first may hold while it waits for an answer.
// gtest_explorer/system/observer.py is the other end.

#define _GNU_SOURCE
#include <arpa/inet.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

#if defined(__x86_64__)
#define ARCHITECTURE AUDIT_ARCH_X86_64
#elif defined(__aarch64__)
#define ARCHITECTURE AUDIT_ARCH_AARCH64
#else
#define ARCHITECTURE 0
#endif

// Newer than Ubuntu 22.04's headers. Its kernel refuses the first two, and we go on without.
#define WAIT_KILLABLE (1UL << 5)
#define SET_SYNC_WAKE_UP SECCOMP_IOW(4, __u64)
#define FCHMODAT2 452
#define X32_CALLS 0x40000000
// The kernel hands these out, so a test may find a server of its own there.
#define FIRST_EPHEMERAL_PORT 32768
#define WRITING (O_WRONLY | O_RDWR | O_CREAT | O_TRUNC)
#define COUNT(array) (sizeof(array) / sizeof(*(array)))

// What a record says. `Access` in observer.py has the same order.
enum {READ, READ_LINK, RUN, LIST, WRITE, WRITE_TEMPORARY, BIND, CONNECT, BLIND, GROUP};
// The calls whose arguments decide what they are.
enum {OPEN = 16, OPEN_HOW, STAT, MAKE_FOLDER, SEND_TO, SEND_MESSAGE, KEYED};

// The state of a path just before the call. The path follows, with a NUL.
struct __attribute__((packed)) record {
  uint8_t access;
  // Whether it changed so recently that another change could leave the same times.
  uint8_t is_recent;
  uint16_t length;
  // 0 if nothing is there.
  uint32_t mode;
  uint64_t inode, size;
  int64_t modified, changed;
  // A hash of a listed folder's names, or of a link's text.
  uint64_t names;
  // The offset plus one of the GROUP record that names the caller's group; 0 for none.
  uint32_t group;
};

// Each is the number of an argument, counted from 1, or 0 for none.
static const struct call {int number, kind, folder, path, flags, folder2, path2;} calls[] = {
  {SYS_openat, OPEN, 1, 2, 3, 0, 0}, {SYS_openat2, OPEN_HOW, 1, 2, 3, 0, 0},
  {SYS_newfstatat, STAT, 1, 2, 4, 0, 0}, {SYS_statx, STAT, 1, 2, 3, 0, 0},
  {SYS_faccessat, READ, 1, 2, 0, 0, 0}, {SYS_faccessat2, READ, 1, 2, 0, 0, 0},
  {SYS_readlinkat, READ_LINK, 1, 2, 0, 0, 0}, {SYS_chdir, READ, 0, 1, 0, 0, 0},
  {SYS_getxattr, READ, 0, 1, 0, 0, 0}, {SYS_statfs, READ, 0, 1, 0, 0, 0},
  {SYS_inotify_add_watch, READ, 0, 2, 0, 0, 0}, {SYS_getdents64, LIST, 1, 0, 0, 0, 0},
  {SYS_execve, RUN, 0, 1, 0, 0, 0}, {SYS_execveat, RUN, 1, 2, 0, 0, 0},
  {SYS_mkdirat, MAKE_FOLDER, 1, 2, 3, 0, 0}, {SYS_mknodat, WRITE, 1, 2, 0, 0, 0},
  {SYS_unlinkat, WRITE, 1, 2, 0, 0, 0}, {SYS_symlinkat, WRITE, 2, 3, 0, 0, 0},
  {SYS_renameat, WRITE, 1, 2, 0, 3, 4}, {SYS_renameat2, WRITE, 1, 2, 0, 3, 4},
  {SYS_linkat, READ, 1, 2, 0, 3, 4}, {SYS_truncate, WRITE, 0, 1, 0, 0, 0},
  {SYS_fchmodat, WRITE, 1, 2, 0, 0, 0}, {FCHMODAT2, WRITE, 1, 2, 0, 0, 0},
  {SYS_fchownat, WRITE, 1, 2, 0, 0, 0}, {SYS_utimensat, WRITE, 1, 2, 0, 0, 0},
  {SYS_setxattr, WRITE, 0, 1, 0, 0, 0},
#ifdef SYS_open
  {SYS_open, OPEN, 0, 1, 2, 0, 0}, {SYS_creat, WRITE, 0, 1, 0, 0, 0},
  {SYS_stat, READ, 0, 1, 0, 0, 0}, {SYS_lstat, READ_LINK, 0, 1, 0, 0, 0},
  {SYS_access, READ, 0, 1, 0, 0, 0}, {SYS_readlink, READ_LINK, 0, 1, 0, 0, 0},
  {SYS_getdents, LIST, 1, 0, 0, 0, 0}, {SYS_mkdir, MAKE_FOLDER, 0, 1, 2, 0, 0},
  {SYS_mknod, WRITE, 0, 1, 0, 0, 0}, {SYS_unlink, WRITE, 0, 1, 0, 0, 0},
  {SYS_rmdir, WRITE, 0, 1, 0, 0, 0}, {SYS_symlink, WRITE, 0, 2, 0, 0, 0},
  {SYS_rename, WRITE, 0, 1, 0, 0, 2}, {SYS_link, READ, 0, 1, 0, 0, 2},
  {SYS_chmod, WRITE, 0, 1, 0, 0, 0}, {SYS_chown, WRITE, 0, 1, 0, 0, 0},
  {SYS_utime, WRITE, 0, 1, 0, 0, 0}, {SYS_utimes, WRITE, 0, 1, 0, 0, 0},
#endif
  {SYS_bind, BIND, 0, 0, 0, 0, 0}, {SYS_connect, CONNECT, 0, 0, 0, 0, 0},
  {SYS_sendto, SEND_TO, 0, 0, 0, 0, 0}, {SYS_sendmsg, SEND_MESSAGE, 0, 0, 0, 0, 0},
  {SYS_sendmmsg, SEND_MESSAGE, 0, 0, 0, 0, 0}, {SYS_mq_open, KEYED, 0, 0, 0, 0, 0},
  {SYS_shmget, KEYED, 0, 0, 0, 0, 0}, {SYS_semget, KEYED, 0, 0, 0, 0, 0},
  {SYS_msgget, KEYED, 0, 0, 0, 0, 0},
  // After these, files are opened out of sight, or a path means something else than it does to us.
  {SYS_io_uring_setup, BLIND, 0, 0, 0, 0, 0}, {SYS_open_by_handle_at, BLIND, 0, 0, 0, 0, 0},
  {SYS_mount, BLIND, 0, 0, 0, 0, 0}, {SYS_move_mount, BLIND, 0, 0, 0, 0, 0},
  {SYS_chroot, BLIND, 0, 0, 0, 0, 0}, {SYS_pivot_root, BLIND, 0, 0, 0, 0, 0},
  {SYS_setns, BLIND, 0, 0, 0, 0, 0},
};

struct observer {
  pthread_mutex_t lock;
  sem_t has_listener;
  int listener, with_reads, with_groups, holders, is_recording, is_full;
  char * records;
  size_t size, capacity;
  // The group of the present call, and those of the threads that have called lately.
  uint32_t group;
  struct {pid_t thread; uint32_t group; time_t seen;} callers[64];
  // The inodes of the last sockets that were given an address.
  uint64_t sockets[256];
  unsigned socket_count;
  // A hash table of the records' offsets plus one, so that each is kept once.
  uint32_t * table;
  size_t count, slots;
};

static uint64_t hash_of(const char * text, size_t length)
{
  uint64_t hash = 0xcbf29ce484222325;
  for (size_t n = 0; n < length; ++n) {hash = (hash ^ (unsigned char)text[n]) * 0x100000001b3;}
  hash = (hash ^ (hash >> 32)) * 0xd6e8feb86659fd93;
  return hash ^ (hash >> 32);
}

// A sum, so that the order of the entries does not matter. Python's bytecode is no source.
static uint64_t names_in(const char * path)
{
  char entries[16384] __attribute__((aligned(8)));
  const int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  uint64_t sum = 0;
  for (long size; (size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0; ) {
    for (long at = 0; at < size; at += ((struct dirent64 *)(entries + at))->d_reclen) {
      const char * name = ((struct dirent64 *)(entries + at))->d_name;
      if (strcmp(name, "__pycache__")) {sum += hash_of(name, strlen(name));}
    }
  }
  if (folder >= 0) {close(folder);}
  return sum;
}

static int64_t nanoseconds(struct timespec time) {return time.tv_sec * 1000000000LL + time.tv_nsec;}

// Fills in the present state of a path. `known` may spare the listing of an unchanged folder.
static void look(struct record * record, const char * path, const struct record * known)
{
  struct stat status;
  struct timespec now;
  const int follows = record->access != READ_LINK && record->access != WRITE;
  if (fstatat(AT_FDCWD, path, &status, follows ? 0 : AT_SYMLINK_NOFOLLOW)) {return;}
  record->mode = status.st_mode;
  if (S_ISLNK(status.st_mode)) {
    char text[PATH_MAX];
    const ssize_t length = readlink(path, text, sizeof text);
    record->names = hash_of(text, length < 0 ? 0 : length);
  }
  if (!S_ISREG(status.st_mode) && record->access != LIST) {return;}
  record->inode = status.st_ino;
  record->size = status.st_size;
  record->modified = nanoseconds(status.st_mtim);
  record->changed = nanoseconds(status.st_ctim);
  // File times lag the clock by a tick of the kernel, and some file systems count whole seconds.
  clock_gettime(CLOCK_REALTIME, &now);
  const int64_t tick = status.st_ctim.tv_nsec ? 20000000 : 2000000000;
  record->is_recent = nanoseconds(now) - record->changed < tick;
  if (record->access == LIST) {
    const int is_same = known && !known->is_recent && known->changed == record->changed &&
      known->inode == record->inode;
    record->names = is_same ? known->names : names_in(path);
  }
}

static int is_unchanged(const struct record * then, const struct record * now)
{
  if (then->mode != now->mode || then->names != now->names) {return 0;}
  return then->access == LIST || (!then->is_recent && then->inode == now->inode &&
         then->size == now->size && then->modified == now->modified && then->changed == now->changed);
}

// Returns the offset of the first record from `offset` on whose path is no longer so, or `size`.
// `confirmed`, if given, keeps hashes of the records that were unchanged, and spares a second look.
size_t observer_first_change(
  const char * records, size_t size, size_t offset, uint64_t * confirmed, size_t slots)
{
  while (offset < size) {
    const struct record * then = (const struct record *)(records + offset);
    const size_t length = sizeof *then + then->length + 1;
    const uint64_t hash = confirmed ? hash_of(records + offset, length) | 1ULL << 63 : 0;
    if (!confirmed || confirmed[hash % slots] != hash) {
      struct record now = {.access = then->access};
      look(&now, (const char *)(then + 1), then);
      if (!is_unchanged(then, &now)) {break;}
      if (confirmed) {confirmed[hash % slots] = hash;}
    }
    offset += length;
  }
  return offset;
}

// Writes the record that a call on that path would get now.
void observer_look(struct record * record, int access, const char * path)
{
  *record = (struct record) {.access = access, .length = strlen(path)};
  look(record, path, NULL);
}

// The rest of this part works on many records at once, which would be slow in Python.
#define FOR_EACH(record, records, size) for (const struct record * record = (const void *)(records); \
    (const char *)record < (records) + (size); record = (const void *)((const char *)record + size_of(record)))

static size_t size_of(const struct record * record) {return sizeof *record + record->length + 1;}

// Copies each record to `chosen` or to `others`, and returns the size of the first. A record is
// chosen by a bit for its access, a bit for its type of file, or one of the texts in its path.
size_t observer_partition(
  const char * records, size_t size, unsigned accesses, unsigned types, const char * texts,
  char * chosen, char * others)
{
  const char * start = chosen;
  FOR_EACH(record, records, size) {
    int is_chosen = (accesses >> record->access | types >> (record->mode >> 12)) & 1;
    for (const char * text = texts; *text && !is_chosen; text += strlen(text) + 1) {
      is_chosen = strstr((const char *)(record + 1), text) != NULL;
    }
    char ** end = is_chosen ? &chosen : &others;
    *end = mempcpy(*end, record, size_of(record));
  }
  return chosen - start;
}

// Writes each record's access as a digit, its path and a NUL; with `with_state`, also what is the
// same on every machine that has such a file. Returns the size of that, which is below `size`.
size_t observer_describe(const char * records, size_t size, int with_state, char * text)
{
  char * end = text;
  FOR_EACH(record, records, size) {
    *end++ = '0' + record->access;
    end = mempcpy(end, record + 1, record->length + 1);
    if (with_state) {end = mempcpy(mempcpy(end, &record->mode, 4), &record->names, 8);}
  }
  return end - text;
}

// Writes the present records of the accesses in such a text without states.
void observer_look_at_all(const char * text, size_t size, char * records)
{
  for (const char * each = text; each < text + size; each += strlen(each) + 1) {
    observer_look((struct record *)records, *each - '0', each + 1);
    records = stpcpy(records + sizeof(struct record), each + 1) + 1;
  }
}

static uint32_t * slot_for(struct observer * observer, int access, uint32_t group, const char * path)
{
  size_t slot = hash_of(path, strlen(path)) + access + group;
  for (;; ++slot) {
    uint32_t * entry = &observer->table[slot & (observer->slots - 1)];
    const struct record * record = *entry ? (void *)(observer->records + *entry - 1) : NULL;
    if (!record || (record->access == access && record->group == group &&
      !strcmp((const char *)(record + 1), path)))
    {
      return entry;
    }
  }
}

// Pages cost nothing until they are used.
static void * reserve(size_t size)
{
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  void * memory = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0);
  return memory == MAP_FAILED ? NULL : memory;
}

static int make_room(struct observer * observer)
{
  if (!observer->records && !(observer->records = reserve(observer->capacity))) {return 0;}
  if (observer->capacity - observer->size < sizeof(struct record) + 2 * PATH_MAX + 1) {return 0;}
  if (2 * observer->count >= observer->slots) {
    const size_t slots = observer->slots ? 4 * observer->slots : 1024;
    uint32_t * table = reserve(slots * sizeof *table);
    if (!table) {return 0;}
    if (observer->table) {munmap(observer->table, observer->slots * sizeof *table);}
    observer->table = table;
    observer->slots = slots;
    for (size_t offset = 0; offset < observer->size; ) {
      const struct record * record = (void *)(observer->records + offset);
      *slot_for(observer, record->access, record->group, (const char *)(record + 1)) = offset + 1;
      offset += sizeof *record + record->length + 1;
    }
  }
  return 1;
}

// Returns the record's offset plus one, or 0 if there is none.
static uint32_t note(struct observer * observer, int access, const char * text)
{
  if (access < WRITE && !observer->with_reads) {return 0;}
  if (!make_room(observer)) {
    observer->is_full = 1;
    return 0;
  }
  const uint32_t group = access == GROUP ? 0 : observer->group;
  uint32_t * slot = slot_for(observer, access, group, text);
  if (*slot) {return *slot;}
  struct record * record = (void *)(observer->records + observer->size);
  *record = (struct record) {.access = access, .length = strlen(text), .group = group};
  if (access < BIND) {look(record, text, NULL);}
  strcpy((char *)(record + 1), text);
  *slot = observer->size + 1;
  observer->size += sizeof *record + record->length + 1;
  ++observer->count;
  return *slot;
}

static pid_t parent_of(pid_t thread)
{
  char text[512];
  sprintf(text, "/proc/%d/stat", thread);
  const int file = open(text, O_RDONLY | O_CLOEXEC);
  const ssize_t length = read(file, text, sizeof text - 1);
  if (file >= 0) {close(file);}
  text[length < 0 ? 0 : length] = 0;
  const char * name_end = strrchr(text, ')');
  return name_end ? atoi(name_end + 3) : 0;
}

// A group is a child of the process that we started, with all its descendants. It is named by
// that child's folder, as colcon starts the commands of each package in a folder of the package.
static uint32_t group_of(struct observer * observer, pid_t thread)
{
  __typeof__(*observer->callers) * known = &observer->callers[thread % COUNT(observer->callers)];
  // No id comes round again within a second or two.
  const time_t now = time(NULL);
  if (known->thread != thread || now - known->seen > 1) {
    pid_t leader = 0, below = thread, above;
    for (; (above = parent_of(below)) > 1 && above != getpid(); below = above) {leader = below;}
    char link[64], folder[PATH_MAX] = "";
    sprintf(link, "/proc/%d/cwd", leader);
    const int has_group = leader && above > 1 && readlink(link, folder, sizeof folder - 1) > 0;
    known->group = has_group ? note(observer, GROUP, folder) : 0;
    known->thread = thread;
  }
  known->seen = now;
  return known->group;
}

// Copies from the caller's memory. A bad address is the caller's own fault, and its call fails.
static ssize_t fetch(struct observer * observer, pid_t pid, uint64_t address, void * to, size_t size)
{
  // In two parts, as the second page may not be there.
  const size_t in_page = 4096 - address % 4096, first = size < in_page ? size : in_page;
  const struct iovec local = {to, size};
  const struct iovec remote[] = {{(void *)address, first}, {(void *)(address + first), size - first}};
  const ssize_t count = process_vm_readv(pid, &local, 1, remote, 2, 0);
  if (count < 0 && errno != EFAULT && errno != ESRCH) {
    note(observer, BLIND, "the memory of one of its processes may not be read");
  }
  return count;
}

// Writes the absolute path that a call means into `path`, which holds 2 * PATH_MAX bytes.
static int find_path(
  struct observer * observer, const struct seccomp_notif * call, int folder, int given, char * path)
{
  char name[PATH_MAX] = "", link[64];
  const uint64_t address = given ? call->data.args[given - 1] : 0;
  if (address) {
    ssize_t count = fetch(observer, call->pid, address, name, 256);
    if (count == 256 && !memchr(name, 0, count)) {
      count = fetch(observer, call->pid, address, name, sizeof name);
    }
    if (count <= 0 || !memchr(name, 0, count)) {return 0;}
  }
  if (name[0] == '/') {
    strcpy(path, name);
  } else {
    const int descriptor = folder ? (int)call->data.args[folder - 1] : AT_FDCWD;
    snprintf(link, sizeof link, descriptor == AT_FDCWD ? "/proc/%d/cwd" : "/proc/%d/fd/%d",
      call->pid, descriptor);
    const ssize_t length = readlink(link, path, PATH_MAX - 1);
    if (length < 0 && errno != ENOENT) {note(observer, BLIND, "its folder may not be looked up");}
    if (length <= 0 || path[0] != '/') {return 0;}
    sprintf(path + length, name[0] && length > 1 ? "/%s" : "%s", name);
  }
  // These lead to ordinary files, but to other ones for us.
  if (!strncmp(path, "/proc/self/cwd/", 15) || !strncmp(path, "/proc/self/root/", 16)) {
    note(observer, BLIND, "it looks for files through /proc");
  }
  return 1;
}

static void note_open(struct observer * observer, const char * path, uint64_t flags, uint64_t mode)
{
  if ((flags & O_TMPFILE) == O_TMPFILE) {return;}
  const int is_new = (flags & O_CREAT) && (flags & O_EXCL);
  const int only_appends = (flags & O_ACCMODE) == O_WRONLY && (flags & O_APPEND);
  if (!(flags & O_TRUNC) && !is_new && !only_appends) {
    note(observer, flags & O_NOFOLLOW ? READ_LINK : READ, path);
  }
  // As mkstemp and its likes make a file.
  if (flags & WRITING) {note(observer, is_new && !(mode & 077) ? WRITE_TEMPORARY : WRITE, path);}
}

static int has_socket(const struct observer * observer, uint64_t inode)
{
  for (size_t n = 0; n < COUNT(observer->sockets); ++n) {
    if (inode && observer->sockets[n] == inode) {return 1;}
  }
  return 0;
}

// Returns whether the kernel's table of sockets shows one of the observed processes on that port.
static int has_port(const struct observer * observer, const char * table, unsigned port)
{
  char text[8192];
  const int file = open(table, O_RDONLY | O_CLOEXEC);
  size_t kept = 0;
  int is_found = 0;
  for (ssize_t count; !is_found && (count = read(file, text + kept, sizeof text - kept - 1)) > 0; ) {
    char * line = text;
    text[kept + count] = 0;
    for (char * end; (end = strchr(line, '\n')); line = end + 1) {
      unsigned local;
      unsigned long inode;
      *end = 0;
      const int fields = sscanf(line, "%*s %*[^:]:%x %*s %*s %*s %*s %*s %*s %*s %lu", &local, &inode);
      is_found |= fields == 2 && local == port && has_socket(observer, inode);
    }
    memmove(text, line, kept = strlen(line));
  }
  if (file >= 0) {close(file);}
  return is_found;
}

// Starts `text` with "OWN" in place of its protocol if the port is one of the observed processes'.
static void mark_own_port(struct observer * observer, char * text, unsigned port)
{
  const int is_tcp = text[0] == 'T';
  char protocol[3];
  if (!make_room(observer) || *slot_for(observer, CONNECT, observer->group, text)) {return;}
  memcpy(protocol, text, 3);
  memcpy(text, "OWN", 3);
  if (!*slot_for(observer, CONNECT, observer->group, text) &&
    !has_port(observer, is_tcp ? "/proc/net/tcp" : "/proc/net/udp", port) &&
    !has_port(observer, is_tcp ? "/proc/net/tcp6" : "/proc/net/udp6", port))
  {
    memcpy(text, protocol, 3);
  }
}

// Records an address as "PROTOCOL HOST PORT", or "UNIX PATH" with @ before an abstract name.
static void note_address(
  struct observer * observer, const struct seccomp_notif * call, int access, uint64_t at, size_t size)
{
  union {struct sockaddr_in v4; struct sockaddr_in6 v6; struct sockaddr_un local; char end[128];} to;
  char text[2 * PATH_MAX], host[INET6_ADDRSTRLEN], protocol[32] = "", link[64];
  memset(&to, 0, sizeof to);
  if (!at || fetch(observer, call->pid, at, &to, size < sizeof to.local ? size : sizeof to.local) < 2) {
    return;
  }
  const int family = to.v4.sin_family;
  if (family == AF_UNSPEC || family == AF_NETLINK) {return;}
  if (family == AF_INET || family == AF_INET6) {
    snprintf(link, sizeof link, "/proc/%d/fd/%d", call->pid, (int)call->data.args[0]);
    if (getxattr(link, "system.sockprotoname", protocol, sizeof protocol - 1) < 0) {protocol[0] = '?';}
    inet_ntop(family, family == AF_INET ? (void *)&to.v4.sin_addr : &to.v6.sin6_addr, host, sizeof host);
    sprintf(text, "%.3s %s %d", protocol, host, ntohs(to.v4.sin_port));
    struct stat status;
    if (!stat(link, &status) && !has_socket(observer, status.st_ino)) {
      observer->sockets[observer->socket_count++ % COUNT(observer->sockets)] = status.st_ino;
    }
    if (access == CONNECT && ntohs(to.v4.sin_port) >= FIRST_EPHEMERAL_PORT) {
      mark_own_port(observer, text, ntohs(to.v4.sin_port));
    }
  } else if (family != AF_UNIX) {
    sprintf(text, "FAMILY %d", family);
  } else if (!to.local.sun_path[0]) {
    sprintf(text, "UNIX @%s", to.local.sun_path + 1);
  } else {
    char * path = text + sprintf(text, "UNIX ");
    snprintf(link, sizeof link, "/proc/%d/cwd", call->pid);
    const ssize_t length = to.local.sun_path[0] == '/' ? 0 : readlink(link, path, PATH_MAX);
    sprintf(path + (length > 0 ? length : 0), length > 0 ? "/%s" : "%s", to.local.sun_path);
    // Libraries try the sockets of daemons that are seldom there, such as nscd.
    if (access == CONNECT && faccessat(AT_FDCWD, path, F_OK, 0)) {
      note(observer, READ, path);
      return;
    }
  }
  note(observer, access, text);
}

static void note_messages(struct observer * observer, const struct seccomp_notif * call)
{
  const unsigned count = call->data.nr == SYS_sendmmsg ? call->data.args[2] : 1;
  struct msghdr message;
  for (unsigned n = 0; n < count && n < UIO_MAXIOV; ++n) {
    const uint64_t address = call->data.args[1] + n * sizeof(struct mmsghdr);
    if (fetch(observer, call->pid, address, &message, sizeof message) != sizeof message) {return;}
    note_address(observer, call, CONNECT, (uintptr_t)message.msg_name, message.msg_namelen);
  }
}

static void note_file_call(
  struct observer * observer, const struct seccomp_notif * call, const struct call * known)
{
  char path[2 * PATH_MAX];
  const __u64 * arguments = call->data.args;
  const uint64_t flags = known->flags ? arguments[known->flags - 1] : 0;
  uint64_t how[2];
  if (!find_path(observer, call, known->folder, known->path, path)) {return;}
  if (known->kind == OPEN) {
    note_open(observer, path, flags, arguments[known->flags]);
  } else if (known->kind == OPEN_HOW) {
    if (fetch(observer, call->pid, flags, how, sizeof how) > 0) {note_open(observer, path, how[0], how[1]);}
  } else if (known->kind == STAT) {
    note(observer, flags & AT_SYMLINK_NOFOLLOW ? READ_LINK : READ, path);
  } else if (known->kind == MAKE_FOLDER) {
    const int is_there = !faccessat(AT_FDCWD, path, F_OK, 0), is_private = !(flags & 077);
    if (is_there || !is_private) {note(observer, READ, path);}
    if (!is_there) {note(observer, is_private ? WRITE_TEMPORARY : WRITE, path);}
  } else {
    // What is renamed lives on under its new name.
    if (known->path2) {note(observer, READ_LINK, path);}
    note(observer, known->kind, path);
  }
  if (known->path2 && find_path(observer, call, known->folder2, known->path2, path)) {
    note(observer, WRITE, path);
  }
}

static void note_call(struct observer * observer, const struct seccomp_notif * call)
{
  const struct call * known = calls;
  const __u64 * arguments = call->data.args;
  while (known < calls + COUNT(calls) && known->number != call->data.nr) {++known;}
  if (observer->with_groups) {
    observer->group = group_of(observer, call->pid);
    // A child changes to its folder only after the fork.
    if (call->data.nr == SYS_chdir) {observer->callers[call->pid % COUNT(observer->callers)].thread = 0;}
  }
  if (call->data.arch != ARCHITECTURE || known == calls + COUNT(calls)) {
    note(observer, BLIND, "it runs a program of another architecture");
  } else if (known->kind == BLIND) {
    note(observer, BLIND, "it uses io_uring, mounts or namespaces");
  } else if (known->kind == BIND || known->kind == CONNECT) {
    note_address(observer, call, known->kind, arguments[1], arguments[2]);
  } else if (known->kind == SEND_TO) {
    note_address(observer, call, CONNECT, arguments[4], arguments[5]);
  } else if (known->kind == SEND_MESSAGE) {
    note_messages(observer, call);
  } else if (known->kind == KEYED) {
    if ((int)arguments[0]) {note(observer, CONNECT, "IPC key");}
  } else {
    note_file_call(observer, call, known);
  }
}

// Both threads hold the observer, and the last to let go frees it.
static void release(struct observer * observer)
{
  if (__atomic_sub_fetch(&observer->holders, 1, __ATOMIC_ACQ_REL)) {return;}
  if (observer->records) {munmap(observer->records, observer->capacity);}
  if (observer->table) {munmap(observer->table, observer->slots * sizeof *observer->table);}
  free(observer);
}

// Answers until no process has the filter, as a daemon that outlives its test must go on working.
static void * serve(void * given)
{
  struct observer * observer = given;
  while (sem_wait(&observer->has_listener)) {}
  struct pollfd listener = {observer->listener, POLLIN, 0};
  // Only poll tells when no process is left, but it costs a call. Until `observer_stop`, one is.
  int is_recording = 1;
  while (listener.fd >= 0 && (is_recording || poll(&listener, 1, -1) < 0 || listener.revents & POLLIN)) {
    struct seccomp_notif call = {0};
    if (ioctl(listener.fd, SECCOMP_IOCTL_NOTIF_RECV, &call)) {continue;}
    pthread_mutex_lock(&observer->lock);
    if ((is_recording = observer->is_recording)) {note_call(observer, &call);}
    pthread_mutex_unlock(&observer->lock);
    struct seccomp_notif_resp answer = {.id = call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    ioctl(listener.fd, SECCOMP_IOCTL_NOTIF_SEND, &answer);
  }
  if (listener.fd >= 0) {close(listener.fd);}
  release(observer);
  return NULL;
}

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define JUMP(test, value, yes, no) BPF_JUMP(BPF_JMP | test | BPF_K, value, yes, no)
#define NOTIFY BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF)
#define ALLOW BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define ADD(...) do { \
    const struct sock_filter more[] = {__VA_ARGS__}; \
    memcpy(code + size, more, sizeof more); \
    size += COUNT(more); \
} while (0)

// Returns the listener of a new filter on this thread, or -1.
static int install_filter(int with_reads)
{
  struct sock_filter code[8 + 7 * COUNT(calls)];
  unsigned short size = 0;
  ADD(LOAD(arch), JUMP(BPF_JEQ, ARCHITECTURE, 1, 0), NOTIFY, LOAD(nr), JUMP(BPF_JGE, X32_CALLS, 0, 1), NOTIFY);
  for (const struct call * each = calls; each < calls + COUNT(calls); ++each) {
    const struct sock_filter load_flags = BPF_STMT(
      BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args) + 8 * (each->flags - 1));
    const int only_reads = (each->kind < WRITE && !each->path2) || each->kind == STAT ||
      each->kind == SEND_TO || each->kind == SEND_MESSAGE;
    if (only_reads && !with_reads) {continue;}
    if (each->kind == OPEN && !with_reads) {
      ADD(JUMP(BPF_JEQ, each->number, 0, 4), load_flags, JUMP(BPF_JSET, WRITING, 0, 1), NOTIFY, ALLOW);
    } else if (each->kind == STAT) {  // With that flag it is fstat, on a file that was seen opened.
      ADD(JUMP(BPF_JEQ, each->number, 0, 4), load_flags, JUMP(BPF_JSET, AT_EMPTY_PATH, 1, 0), NOTIFY, ALLOW);
    } else if (each->kind == SEND_TO) {  // Without an address it is send, after a connect.
      ADD(JUMP(BPF_JEQ, each->number, 0, 4), LOAD(args[5]), JUMP(BPF_JEQ, 0, 1, 0), NOTIFY, ALLOW);
    } else {
      ADD(JUMP(BPF_JEQ, each->number, 0, 1), NOTIFY);
    }
  }
  ADD(ALLOW);
  const struct sock_fprog program = {size, code};
  const unsigned long flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW;
  if (!ARCHITECTURE) {errno = ENOSYS;}
  if (!ARCHITECTURE || prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L)) {return -1;}
  int listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags | WAIT_KILLABLE, &program);
  if (listener < 0 && errno == EINVAL) {
    listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
  }
  if (listener >= 0) {ioctl(listener, SET_SYNC_WAKE_UP, 1L);}
  return listener;
}

// Observes the calling thread from now on, and every process that it starts. That cannot be undone,
// so the thread must have no other use. Returns NULL and sets errno if it is not possible here.
struct observer * observer_start(int with_reads, int with_groups)
{
  struct observer * observer = malloc(sizeof *observer);
  if (!observer) {return NULL;}
  *observer = (struct observer) {
    .lock = PTHREAD_MUTEX_INITIALIZER, .with_reads = with_reads, .with_groups = with_groups,
    .capacity = (with_groups ? 1024u : 64u) << 20, .holders = 2, .is_recording = 1};
  sem_init(&observer->has_listener, 0, 0);
  // The server comes first, or it would inherit the filter. It must take no signal of Python's.
  pthread_t server;
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  int error = pthread_create(&server, NULL, serve, observer);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  if (error) {
    free(observer);
  } else {
    pthread_detach(server);
    observer->listener = install_filter(with_reads);
    error = observer->listener < 0 ? errno : 0;
    sem_post(&observer->has_listener);
    if (error) {release(observer);}
  }
  errno = error;
  return error ? NULL : observer;
}

// Moves the records so far to `to`, and goes on recording. Returns their size, or -1 if some were
// lost. If they need more than `room` bytes, they stay where they are.
ssize_t observer_take(struct observer * observer, char * to, size_t room)
{
  pthread_mutex_lock(&observer->lock);
  const ssize_t size = observer->is_full ? -1 : (ssize_t)observer->size;
  if (size && size <= (ssize_t)room) {
    if (size > 0) {memcpy(to, observer->records, size);}
    if (observer->table) {memset(observer->table, 0, observer->slots * sizeof *observer->table);}
    observer->size = observer->count = observer->is_full = 0;
  }
  pthread_mutex_unlock(&observer->lock);
  return size;
}

// Stops recording, on the observed thread. Returns the size of the records, or -1 if they did not fit.
ssize_t observer_stop(struct observer * observer, const char ** records)
{
  pthread_mutex_lock(&observer->lock);
  observer->is_recording = 0;
  pthread_mutex_unlock(&observer->lock);
  mkdirat(AT_FDCWD, "", 0);  // It fails, but wakes the server to see that.
  *records = observer->records;
  return observer->is_full ? -1 : (ssize_t)observer->size;
}

void observer_release(struct observer * observer) {release(observer);}
