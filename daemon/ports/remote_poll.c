#include "daemon/ports/remote_poll.h"

#include <errno.h>

enum {
    FAR_DOUBLINGS = 7, /* about an hour, at the default interval */
    SM_DOUBLINGS = 3,
    RELEARN_ROUNDS = 30, /* names and LIDs change without the link noticing */
};

#define CHANGE_JITTER_MAX (250 * MILLISECOND)

void publish_counters(CounterSet *shown, CounterSet *held, const CounterSet *fresh)
{
    *(counters_show_damage(shown, fresh) ? held : shown) = *fresh;
}

static void read_far_counters(Poller *poller, const PollOrder *order, Usec now)
{
    PortReading *reading = &poller->reading;
    CounterSet counters = {0};

    if (reading->link.state != STATE_ACTIVE || !lid_valid(reading->far.link.lid)) {
        TEXT_COPY(reading->far_problem, "its counters can't be read without a subnet manager");
    } else if (now < poller->far_pma.due) {
        return;
    } else {
        int r = query_counters(poller->channel, reading->far.link.lid, reading->far.node.port,
                               &poller->far, &counters);

        schedule_next(&poller->far_pma, r < 0, now, r < 0 ? order->remote_interval / 2 : 0,
                      FAR_DOUBLINGS);
        reading->far_problem[0] = '\0';
        if (r < 0) {
            TEXT_FORMAT(reading->far_problem, "its counters can't be read: %s",
                        query_failure_text(r));
            poller->far.has_node = false; /* its LID may have changed */
        }
    }
    counters.time = now_usec();
    publish_counters(&reading->far.counters, &poller->held_far, &counters);
}

static void read_far_end(Poller *poller, const PollOrder *order, Usec now)
{
    PortReading *reading = &poller->reading;

    if (++poller->far_rounds % RELEARN_ROUNDS == 0)
        poller->far.has_node = false;

    uint64_t known_guid = reading->far.state == FAR_END_KNOWN ? reading->far.node.guid : 0;
    unsigned known_port = reading->far.node.port;
    int r = query_far_end(poller->channel, poller->id.number, &poller->far, &reading->far);
    bool same = known_guid != 0 && known_guid == reading->far.node.guid &&
                known_port == reading->far.node.port;

    schedule_next(&poller->far_end, r < 0, now, jittered(order->remote_interval), FAR_DOUBLINGS);
    if (r < 0 || !same)
        reading->far.counters = (CounterSet){0};
    if (r == 0) {
        read_far_counters(poller, order, now);
        return;
    }
    /* The link hasn't changed, so what was known of the far end still holds. */
    reading->far.state = same ? FAR_END_KNOWN : FAR_END_UNREADABLE;
    TEXT_COPY(reading->far_problem, smp_failure_text(r));
}

void poll_far_end(Poller *poller, const PollOrder *order, bool changed)
{
    PortReading *reading = &poller->reading;
    Usec now = now_usec();

    if (changed || !link_is_up(&reading->link)) {
        reading->far = (FarEnd){0};
        reading->far_problem[0] = '\0';
        poller->far = (EndCache){0};
        poller->held_far.valid = 0;
    }
    if (!link_is_up(&reading->link))
        return;
    if (reading->source != SOURCE_MAD) {
        if (reading->far.state != FAR_END_KNOWN)
            reading->far.state = FAR_END_NONE;
        reading->far.counters = (CounterSet){0};
        return;
    }
    if (reading->far.state == FAR_END_NONE) {
        /* Every host of a switch sees it come back at the same moment. */
        Usec spread = order->no_jitter ? 0 : MIN(order->poll_interval / 2, CHANGE_JITTER_MAX);

        reading->far.state = FAR_END_PENDING;
        poller->far_end = (Schedule){.due = now + (Usec)random_below((uint64_t)spread)};
        poller->far_pma = (Schedule){0};
    }
    if (now >= poller->far_end.due || (order->read_all && poller->far_end.failures == 0))
        read_far_end(poller, order, now);
}

void poll_subnet_manager(Poller *poller, const PollOrder *order, uint16_t earlier_sm_lid)
{
    PortReading *reading = &poller->reading;
    uint16_t lid = reading->link.sm_lid;
    Usec now = now_usec();

    if (reading->link.state != STATE_ACTIVE || !lid_valid(lid) || lid != earlier_sm_lid) {
        bool failed_over = reading->link.state == STATE_ACTIVE && lid_valid(earlier_sm_lid);

        reading->sm = (SubnetManager){0};
        poller->sm_wanted = failed_over;
        /* Every node learns of a new manager at once, and it is busiest just then. */
        poller->sm = (Schedule){
            .due = failed_over ? now + (Usec)random_below((uint64_t)order->remote_interval) : 0};
    }
    if (reading->link.state != STATE_ACTIVE || !lid_valid(lid) || reading->source != SOURCE_MAD)
        return;

    /* Thousands of nodes must not poll one manager, so most ask only when there is a reason. */
    bool watching = order->watch_sm || poller->sm_wanted ||
                    (reading->far.state == FAR_END_KNOWN && reading->far.node.type != NODE_SWITCH);

    if (!(watching && now >= poller->sm.due) && !(order->read_all && poller->sm.failures == 0))
        return;
    query_subnet_manager(poller->channel, lid, &reading->sm);
    poller->sm_wanted = reading->sm.state != SM_MASTER;
    schedule_next(&poller->sm, poller->sm_wanted, now, jittered(order->remote_interval),
                  SM_DOUBLINGS);
}
