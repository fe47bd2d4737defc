// Blocks a thread in each of several ways, and ends after the given milliseconds.
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int pipe_ends[2];
static int socket_ends[2];
static char byte;

KEEP long on_lock(void) { return pthread_mutex_lock(&lock); }
KEEP long on_pipe(void) { return read(pipe_ends[0], &byte, 1); }
KEEP long on_socket(void) { return read(socket_ends[0], &byte, 1); }
KEEP long on_poll(void) { return poll(&(struct pollfd){pipe_ends[0], POLLIN, 0}, 1, -1); }
KEEP long on_child(void) { return wait(NULL); }
KEEP long on_sleep(long milliseconds) { return usleep((useconds_t)milliseconds * 1000); }

static long (*ways[])(void) = {on_lock, on_pipe, on_socket, on_poll, on_child};

KEEP void* blocker(void* way) { return (*(long (**)(void))way)() != 0 ? way : NULL; }

int main(int count, char** words) {
    if (count != 2 || pipe(pipe_ends) != 0 || socketpair(AF_UNIX, SOCK_STREAM, 0, socket_ends) != 0) return 1;
    if (fork() == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_NAME, "child");
        return pause();
    }
    pthread_mutex_lock(&lock);
    pthread_t thread;
    for (size_t i = 0; i < sizeof ways / sizeof *ways; ++i) pthread_create(&thread, NULL, blocker, &ways[i]);
    return (int)on_sleep(strtol(words[1], NULL, 10));
}
