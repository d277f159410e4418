// Preloaded into a process, this makes each write to a file on a disk hang: for STALL_MS if that is
// set, and else for good.
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

// The files of /proc and those of memfd_create are regular too, and no disk can stall them.
static int is_on_a_disk(int file) {
  struct stat about;
  struct statfs system;
  return fstat(file, &about) == 0 && S_ISREG(about.st_mode) && about.st_nlink > 0 &&
         fstatfs(file, &system) == 0 && system.f_type != PROC_SUPER_MAGIC;
}

ssize_t write(int file, const void* bytes, size_t count) {
  if (is_on_a_disk(file)) {
    const char* milliseconds = getenv("STALL_MS");
    while (!milliseconds) {
      pause();
    }
    usleep(1000 * atoi(milliseconds));
  }
  return syscall(SYS_write, file, bytes, count);
}
