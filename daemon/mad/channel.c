#include "daemon/mad/channel.h"

#include <errno.h>
#include <infiniband/umad.h>
#include <sys/queue.h>

#include "daemon/core/now.h"
#include "daemon/mad/packet.h"

enum {
    ROUTES = PMA_BY_LID + 1,
    MAD_SIZE = 256,
    RECEIVE_SIZE = 2048, /* Omni-Path ports answer with MADs this large */
    PUMP_WAIT_MS = 20,
    REDIRECTIONS_MAX = 3,
    REDIRECTIONS_KEPT = 64,
    IO_FAILURES_MAX = 3,
};

/* One entry for each attempt: quick at first, as OpenSM is, then patient for slow agents. */
static const int timeouts_ms[] = {200, 200, 400, 800};

/* The kernel reports timeouts, but not every failed send, so each query has a deadline too. */
#define DEADLINE_SLACK (100 * MILLISECOND)

typedef struct Exchange {
    MadQuery query;
    MadHandler *handler;
    void *userdata;
    bool urgent;
    uint8_t attempts, redirections;
    uint32_t tid;
    Usec deadline;
    TAILQ_ENTRY(Exchange) links;
} Exchange;

typedef TAILQ_HEAD(ExchangeList, Exchange) ExchangeList;

/* SMPs and PMA queries travel on different lanes, and have a window each. */
typedef struct Lane {
    ExchangeList urgent, waiting, in_flight;
    unsigned n_in_flight, window;
} Lane;

typedef struct Redirection {
    uint16_t lid;
    PmaAddress target;
} Redirection;

struct MadChannel {
    int fd;
    int agents[ROUTES];
    Lane smp, pma;
    size_t pending;
    uint32_t last_tid;
    uint64_t m_key;
    unsigned pkey_index;
    unsigned io_failures; /* since anything was last received */
    Redirection redirections[REDIRECTIONS_KEPT];
    void *umad;
};

static Lane *lane_of(MadChannel *channel, const Exchange *exchange)
{
    return exchange->query.route == PMA_BY_LID ? &channel->pma : &channel->smp;
}

static void lane_init(Lane *lane)
{
    TAILQ_INIT(&lane->urgent);
    TAILQ_INIT(&lane->waiting);
    TAILQ_INIT(&lane->in_flight);
    lane->window = 1;
}

static Exchange *take_first(ExchangeList *list)
{
    Exchange *exchange = TAILQ_FIRST(list);

    if (exchange)
        TAILQ_REMOVE(list, exchange, links);
    return exchange;
}

static void lane_clear(Lane *lane)
{
    TAILQ_CONCAT(&lane->waiting, &lane->urgent, links);
    TAILQ_CONCAT(&lane->waiting, &lane->in_flight, links);
    for (Exchange *exchange = TAILQ_FIRST(&lane->waiting), *next; exchange; exchange = next) {
        next = TAILQ_NEXT(exchange, links);
        free(exchange);
    }
}

static int explain_open_failure(int result, int cause, Error *error)
{
    if (result == -EOPNOTSUPP)
        return error_set(error, result, MAD_MODULE_MISSING);
    if (result == -EINVAL)
        return error_set(error, ENOENT, "libibumad finds no umad device for this port");
    if (cause == EACCES || cause == EPERM)
        return error_set(error, cause,
                         "no permission to open /dev/infiniband/umad*; run as root, or start the "
                         "ibhealthd service");
    if (cause == ENOENT)
        return error_set(error, cause,
                         "/dev/infiniband/umad* is missing; in a container, pass it through");
    return error_set(error, cause, "cannot open the umad device: %s", strerror(cause));
}

int mad_channel_open(const char *device, unsigned port, MadChannel **ret_channel, Error *error)
{
    int fd = umad_open_port(device, (int)port);

    if (fd < 0)
        return explain_open_failure(fd, errno, error);

    MadChannel *channel = NEW(MadChannel);
    bool registered = true;

    channel->fd = fd;
    /* umad_size() is only final once a port is open. */
    channel->umad = xcalloc(1, umad_size() + RECEIVE_SIZE);
    lane_init(&channel->smp);
    lane_init(&channel->pma);
    for (MadRoute route = 0; route <= PMA_BY_LID; route++) {
        channel->agents[route] = umad_register(fd, mad_route_class(route), 1, 0, NULL);
        registered = registered && channel->agents[route] >= 0;
    }
    if (!registered) {
        mad_channel_close(channel);
        return error_set(error, EOPNOTSUPP, "this port offers no subnet management interface");
    }
    *ret_channel = channel;
    return 0;
}

static void ignore_reply(const MadQuery *query, const MadReply *reply, void *userdata)
{
}

static void abandon(Lane *lane)
{
    Exchange *exchange;

    lane->window = 0;
    TAILQ_FOREACH(exchange, &lane->in_flight, links)
        exchange->handler = ignore_reply;
}

void mad_channel_close(MadChannel *channel)
{
    if (!channel)
        return;
    /* Leave nothing on the wire, so that no reply arrives for an agent that has gone. */
    abandon(&channel->smp);
    abandon(&channel->pma);
    while (channel->smp.n_in_flight + channel->pma.n_in_flight > 0)
        mad_channel_pump(channel);
    FOR_EACH(agent, channel->agents, ROUTES)
        if (*agent >= 0)
            umad_unregister(channel->fd, *agent);
    umad_close_port(channel->fd);
    lane_clear(&channel->smp);
    lane_clear(&channel->pma);
    free(channel->umad);
    free(channel);
}

void mad_channel_configure(MadChannel *channel, const MadSettings *settings)
{
    channel->m_key = settings->m_key;
    channel->smp.window = MAX(settings->smp_window, 1);
    channel->pma.window = MAX(settings->pma_window, 1);
}

void mad_channel_set_pkey_index(MadChannel *channel, unsigned index)
{
    channel->pkey_index = index;
}

size_t mad_channel_pending(const MadChannel *channel)
{
    return channel->pending;
}

bool mad_channel_broken(const MadChannel *channel)
{
    return channel->io_failures >= IO_FAILURES_MAX;
}

static void submit(MadChannel *channel, const MadQuery *query, MadHandler *handler, void *userdata,
                   bool urgent)
{
    Exchange *exchange = NEW(Exchange);

    *exchange =
        (Exchange){.query = *query, .handler = handler, .userdata = userdata, .urgent = urgent};

    Lane *lane = lane_of(channel, exchange);
    ExchangeList *queue = urgent ? &lane->urgent : &lane->waiting;

    TAILQ_INSERT_TAIL(queue, exchange, links);
    channel->pending++;
}

void mad_channel_submit(MadChannel *channel, const MadQuery *query, MadHandler *handler,
                        void *userdata)
{
    submit(channel, query, handler, userdata, false);
}

static void finish(MadChannel *channel, Exchange *exchange, const MadReply *reply)
{
    channel->pending--;
    exchange->handler(&exchange->query, reply, exchange->userdata);
    free(exchange);
}

static Redirection *redirection_slot(MadChannel *channel, uint16_t lid)
{
    return &channel->redirections[lid % REDIRECTIONS_KEPT];
}

static int transmit(MadChannel *channel, Exchange *exchange)
{
    const MadQuery *query = &exchange->query;
    const Redirection *known = redirection_slot(channel, query->lid);
    int timeout_ms = timeouts_ms[exchange->attempts];

    if (mad_channel_broken(channel))
        return -ENODEV;
    /* libibmad would replace a transaction id of 0. */
    exchange->tid = channel->last_tid = channel->last_tid % UINT32_MAX + 1;
    exchange->deadline = now_usec() + timeout_ms * MILLISECOND + DEADLINE_SLACK;

    MadEnvelope envelope = {
        .tid = exchange->tid,
        .m_key = channel->m_key,
        .pkey_index = channel->pkey_index,
        .pma = known->lid == query->lid ? known->target : pma_default_address(query->lid),
    };
    int length = packet_build_get(channel->umad, query, &envelope);

    if (length < 0)
        return length;
    if (umad_send(channel->fd, channel->agents[query->route], channel->umad, length, timeout_ms,
                  0) == 0)
        return 0;
    /* Once its device has gone, every send fails, and so there is never a failed receive. */
    channel->io_failures += query->route == SMP_DIRECTED;
    return error_code(errno);
}

static void fill_window(MadChannel *channel, Lane *lane)
{
    while (lane->n_in_flight < lane->window) {
        Exchange *exchange =
            take_first(TAILQ_EMPTY(&lane->urgent) ? &lane->waiting : &lane->urgent);

        if (!exchange)
            return;

        int r = transmit(channel, exchange);

        if (r < 0) {
            finish(channel, exchange, &(MadReply){.error = r});
            continue;
        }
        TAILQ_INSERT_TAIL(&lane->in_flight, exchange, links);
        lane->n_in_flight++;
    }
}

/* Takes a query out of flight, to send it again or to hand over its outcome. */
static void land(MadChannel *channel, Exchange *exchange, MadReply *reply)
{
    Lane *lane = lane_of(channel, exchange);
    ExchangeList *queue = exchange->urgent ? &lane->urgent : &lane->waiting;
    bool again = false;

    TAILQ_REMOVE(&lane->in_flight, exchange, links);
    lane->n_in_flight--;
    if (reply->error == -EREMOTE) {
        again = ++exchange->redirections <= REDIRECTIONS_MAX;
        reply->error = -EPROTO;
    } else if (reply->error == -ETIMEDOUT || reply->error == -EBUSY) {
        again = ++exchange->attempts < ELEMENTS(timeouts_ms);
        reply->error = -ETIMEDOUT;
    }
    if (reply->error == -ETIMEDOUT && lane == &channel->pma)
        redirection_slot(channel, exchange->query.lid)->lid = 0;
    if (again)
        TAILQ_INSERT_HEAD(queue, exchange, links);
    else
        finish(channel, exchange, reply);
}

static Exchange *find_in_flight(Lane *lane, uint32_t tid)
{
    Exchange *exchange;

    TAILQ_FOREACH(exchange, &lane->in_flight, links)
        if (exchange->tid == tid)
            break;
    return exchange;
}

static void accept_packet(MadChannel *channel, int length)
{
    void *mad = umad_get_mad(channel->umad);
    uint32_t tid = packet_tid(mad);
    Exchange *exchange = find_in_flight(&channel->smp, tid);
    MadReply reply = {0};
    PmaAddress target;

    if (!exchange && !(exchange = find_in_flight(&channel->pma, tid)))
        return;
    /* A request that timed out comes back as its own header, with a status. */
    if (umad_status(channel->umad) != 0)
        reply.error = -ETIMEDOUT;
    else if (length < MAD_SIZE)
        reply.error = -EPROTO;
    else if ((reply.error = packet_read_response(mad, &exchange->query, reply.data, &target)) ==
             -EREMOTE)
        *redirection_slot(channel, exchange->query.lid) =
            (Redirection){exchange->query.lid, target};
    land(channel, exchange, &reply);
}

static void expire(MadChannel *channel, Lane *lane, Usec now)
{
    for (Exchange *exchange = TAILQ_FIRST(&lane->in_flight), *next; exchange; exchange = next) {
        next = TAILQ_NEXT(exchange, links);
        if (exchange->deadline <= now || mad_channel_broken(channel))
            land(channel, exchange, &(MadReply){.error = -ETIMEDOUT});
    }
}

void mad_channel_pump(MadChannel *channel)
{
    int length = RECEIVE_SIZE;

    fill_window(channel, &channel->smp);
    fill_window(channel, &channel->pma);
    if (channel->smp.n_in_flight + channel->pma.n_in_flight == 0)
        return;

    int r = umad_recv(channel->fd, channel->umad, &length, PUMP_WAIT_MS);

    if (r >= 0) {
        channel->io_failures = 0;
        accept_packet(channel, length);
    } else if (r != -ETIMEDOUT && errno != EINTR && errno != EAGAIN) {
        channel->io_failures++;
    }

    Usec now = now_usec();

    expire(channel, &channel->smp, now);
    expire(channel, &channel->pma, now);
}

static void keep_reply(const MadQuery *query, const MadReply *reply, void *userdata)
{
    *(MadReply *)userdata = *reply;
}

int mad_channel_query(MadChannel *channel, const MadQuery *query, MadReply *reply)
{
    reply->error = -EINPROGRESS;
    submit(channel, query, keep_reply, reply, true);
    while (reply->error == -EINPROGRESS)
        mad_channel_pump(channel);
    return reply->error;
}
