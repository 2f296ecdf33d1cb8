/*
 * Preloaded into the daemon: makes libibumad fail as it does on a kernel, steered by files in the
 * directory UMAD_FAULTS.
 *
 *     open-errno   while it exists, opening a port fails with this errno
 *     pkeys-errno  the same for opening the partition table
 *     generation   changing this number kills the open descriptor: sends fail, and nothing arrives
 *     pkey-index   written here: that of the last query to a PMA
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <infiniband/umad.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REAL(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

static _Atomic long open_generation;

static FILE *open_file(const char *name, const char *mode)
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s/%s", getenv("UMAD_FAULTS"), name);
    return fopen(path, mode);
}

static long read_number(const char *name)
{
    FILE *file = open_file(name, "re");
    char text[32];

    if (!file)
        return 0;

    long number = fgets(text, sizeof(text), file) ? strtol(text, NULL, 10) : 0;

    fclose(file);
    return number;
}

static int fail_with(long code)
{
    errno = (int)code;
    return -EIO;
}

int open64(const char *file, int oflag, ...)
{
    long code = strstr(file, "/pkeys/") ? read_number("pkeys-errno") : 0;
    va_list arguments;

    va_start(arguments, oflag);
    mode_t mode = oflag & O_CREAT ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);

    if (code == 0)
        return REAL(open64)(file, oflag, mode);
    errno = (int)code;
    return -1;
}

/* umad2sim crashes if one descriptor is closed while another is open, so all are really one. */
int umad_open_port(const char *ca_name, int portnum)
{
    static int fd = -1;
    long code = read_number("open-errno");

    if (code != 0)
        return fail_with(code);
    open_generation = read_number("generation");
    if (fd < 0)
        fd = REAL(umad_open_port)(ca_name, portnum);
    return fd;
}

int umad_unregister(int portid, int agentid)
{
    return 0;
}

int umad_close_port(int portid)
{
    return 0;
}

int umad_send(int portid, int agentid, void *umad, int length, int timeout_ms, int retries)
{
    if (open_generation != read_number("generation"))
        return fail_with(EIO);

    FILE *file = umad_get_mad_addr(umad)->qpn ? open_file("pkey-index", "we") : NULL;

    if (file) {
        fprintf(file, "%d\n", umad_get_pkey(umad));
        fclose(file);
    }
    return REAL(umad_send)(portid, agentid, umad, length, timeout_ms, retries);
}

int umad_recv(int portid, void *umad, int *length, int timeout_ms)
{
    int agent = REAL(umad_recv)(portid, umad, length, timeout_ms);

    return agent >= 0 && open_generation != read_number("generation") ? -ETIMEDOUT : agent;
}
