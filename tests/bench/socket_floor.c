/*
 * socket-floor BYTES: the control for socket-load. It answers whatever a client sends with a fixed
 * line of that length, so its times are the machine's own. Standard input is the listening socket.
 */
#include <err.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/base/basics.h"
#include "lib/base/parse.h"

static void watch(int epoll, int fd)
{
    if (epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {.fd = fd}}) < 0)
        err(EXIT_FAILURE, "cannot watch a socket");
}

int main(int argc, char **argv)
{
    static char answer[1 << 17], request[4096];
    struct epoll_event events[128];
    int epoll = epoll_create1(0), count;
    unsigned length;

    if (argc != 2 || parse_unsigned(argv[1], 1, sizeof(answer), &length) < 0)
        errx(EXIT_FAILURE, "usage: socket-floor BYTES <LISTENING-SOCKET");
    memset(answer, ' ', length);
    answer[length - 1] = '\n';
    watch(epoll, STDIN_FILENO);
    while ((count = epoll_wait(epoll, events, ELEMENTS(events), -1)) >= 0)
        FOR_EACH(event, events, (size_t)count) {
            int fd = event->data.fd;

            if (fd == STDIN_FILENO)
                watch(epoll, accept(fd, NULL, NULL));
            else if (read(fd, request, sizeof(request)) <= 0 ||
                     send(fd, answer, length, MSG_NOSIGNAL) < 0)
                close(fd);
        }
    err(EXIT_FAILURE, "epoll_wait");
}
