// Sends back what comes on standard input: the bare round trip that a hosted tick is measured by.
#include <sys/socket.h>

int main(void) {
  char bytes[1024];
  for (long count; (count = recv(0, bytes, sizeof bytes, 0)) > 0;) {
    send(0, bytes, count, 0);
  }
}
