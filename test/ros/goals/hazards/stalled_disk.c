// Preloaded into a process, this makes each write to a regular file hang for good.
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t write(int file, const void* bytes, size_t count) {
  struct stat about;
  while (fstat(file, &about) == 0 && S_ISREG(about.st_mode)) {
    pause();
  }
  return syscall(SYS_write, file, bytes, count);
}
