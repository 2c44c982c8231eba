// Computes and waits in turn, and ends if epoll_wait is interrupted, as it is by any stop.
#include <sys/epoll.h>
#include <time.h>

int main(void) {
  const int poller = epoll_create1(0);
  struct epoll_event event;
  while (epoll_wait(poller, &event, 1, 2) >= 0) {
    for (const clock_t end = clock() + CLOCKS_PER_SEC / 1000; clock() < end;) {
    }
  }
  return 1;
}
