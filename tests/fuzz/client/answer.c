/* Any bytes from a daemon, in pieces whose size the first byte gives, come out as the same lines.
 */
#include <errno.h>
#include <sys/socket.h>

#include "client/source/lines.h"
#include "tests/fuzz/fuzz.h"

/* Each packet is one read. Returns how many bytes the socket took. */
static size_t send_pieces(int fd, const uint8_t *data, size_t size, size_t piece)
{
    size_t sent = 0;

    while (sent < size && send(fd, data + sent, MIN(piece, size - sent), MSG_DONTWAIT) > 0)
        sent += MIN(piece, size - sent);
    return sent;
}

static void on_progress(json_object *progress, void *userdata)
{
    FUZZ_CHECK(progress);
}

static bool on_result(json_object *result, void *userdata)
{
    FUZZ_CHECK(json_object_is_type(result, json_type_object));
    return true;
}

static void deliver(const char *line, bool bare)
{
    Query query = {.on_progress = on_progress, .on_result = on_result};
    Error error;

    FUZZ_CHECK(deliver_reply(&query, line, bare, &error) <= 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int ends[2], r;

    if (size == 0)
        return 0;
    FUZZ_CHECK(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0);

    CLEANUP(line_reader_close) LineReader reader = {.fd = ends[0]};
    const uint8_t *next = data + 1,
                  *end = next + send_pieces(ends[1], next, size - 1, data[0] + 1u);
    const char *line;

    close_fd(&ends[1]);
    while ((r = line_read(&reader, NO_TIME_LIMIT, &line)) > 0) {
        size_t length = strlen(line);

        FUZZ_CHECK(length < (size_t)(end - next) && memcmp(line, next, length) == 0);
        FUZZ_CHECK(memchr(next, '\n', length + 1) == next + length);
        next += length + 1;
        deliver(line, data[0] % 2);
    }
    if (memchr(next, '\0', (size_t)(end - next)))
        FUZZ_CHECK(r == -EILSEQ);
    else
        FUZZ_CHECK(r == 0 && !memchr(next, '\n', (size_t)(end - next)));
    return 0;
}
