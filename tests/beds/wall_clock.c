/*
 * Preloaded, it makes the wall clock stand at the modification time of $WALL_CLOCK_FILE.
 * libfaketime won't do: it also shifts the timers of other clocks.
 */
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    const char *path = clock_id == CLOCK_REALTIME ? getenv("WALL_CLOCK_FILE") : NULL;
    struct stat file;

    if (!path || stat(path, &file) < 0)
        return (int)syscall(SYS_clock_gettime, clock_id, tp);
    *tp = file.st_mtim;
    return 0;
}
