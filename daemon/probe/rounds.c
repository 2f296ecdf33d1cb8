#include "daemon/probe/rounds.h"

#include "daemon/probe/rails.h"
#include "daemon/store/history.h"

#define HURRY_SPREAD (2 * SECOND)
/* A finding clears only on a good probe, so a peer that has one is waited for this long. */
#define FAULTY_PEER_PATIENCE HOUR

enum {
    SILENT_AFTER = 2, /* failed control connections */
    REPLACE_AFTER = 3,
    GREET_EVERY = 60, /* rounds, to learn of ports that have come up since */
};

static const BurstPlan background_plan = {20, 500 * MILLISECOND};

typedef enum Stage {
    STAGE_IDLE,
    STAGE_GREETING,
    STAGE_PROBING,
    STAGE_CONFIRMING,
} Stage;

typedef struct Slot {
    Rounds *rounds;
    size_t index, replaced;
    MeshPeer *peer;
    Target target;
    Stage stage;
    Dial *dial;
    unsigned in_flight, failures;
    unsigned until_greeting; /* rounds */
    Usec last_answer;

    Target home; /* the first choice, which is greeted now and then while it is replaced */
    Dial *home_dial;
    unsigned until_home_greeting;
    bool home_is_back;
} Slot;

struct Rounds {
    Probes *probes;
    Selection selection;
    Timer *timer;
    Slot slots[PEERS_MAX];
};

static unsigned rounds_until_greeting(void)
{
    return GREET_EVERY / 2 + (unsigned)random_below(GREET_EVERY);
}

static void fill_slot(Slot *slot)
{
    Probes *probes = slot->rounds->probes;
    size_t pick = selection_pick(&slot->rounds->selection, slot->index, slot->replaced);

    slot->target = (Target){hostlist_get(roster_list(probes->roster), pick)};
    slot->failures = slot->until_greeting = 0;
    if (pick == selection_pick(&slot->rounds->selection, slot->index, 0)) {
        dial_free(TAKE(slot->home_dial));
        slot->replaced = 0;
        slot->home = slot->target;
        slot->home_is_back = false;
        slot->until_home_greeting = rounds_until_greeting();
    }
    *slot->peer = (MeshPeer){.contact = CONTACT_PENDING};
    TEXT_COPY(slot->peer->name, endpoint_text(&slot->target.endpoint).text);
    FOR_EACH(port, probes->ports, probes->mesh.n_ports)
        (*port)->mesh.paths[slot->index] = (MeshPath){0};
}

static Yardstick yardstick_of(const Flight *flight)
{
    const Mesh *mesh = &flight->port->probes->mesh;
    size_t remote = flight->port->mesh.paths[flight->peer].match.remote;

    return (Yardstick){
        .max_loss = mesh->max_loss,
        .max_latency_us = mesh_latency_limit(mesh, &flight->port->mesh, flight->peer),
        .busy =
            rail_is_busy(flight->port) || mesh->peers[flight->peer].ports.testimonies[remote].busy,
    };
}

static void commit(const Flight *flight, const BurstResult *result)
{
    Probes *probes = flight->port->probes;
    MeshPath *path = &flight->port->mesh.paths[flight->peer];
    Yardstick yardstick = yardstick_of(flight);

    if (path->match.obstacle == OBSTACLE_NONE)
        pairing_record(&path->pairing, &path->match, result->answered > 0);
    /* Failing to find the right one among a peer's ports is no fault yet. */
    if (result->answered == 0 && !path->match.is_last)
        return;
    track_add(&path->track, result, &yardstick);
    if (mesh_path_is_judged(&probes->mesh, &flight->port->mesh, flight->peer))
        history_add_probe(probes->manager, probes->mesh.peers[flight->peer].name,
                          flight->port->mesh.name, result->latency.median, result->latency.p99,
                          1 - (double)result->answered / result->sent);
}

static void rest(Slot *slot)
{
    slot->stage = STAGE_IDLE;
    probes_judge_soon(slot->rounds->probes);
}

static DialHandler on_greeted;

static void greet(Slot *slot, Stage stage)
{
    slot->stage = stage;
    slot->dial = probes_greet(slot->rounds->probes, &slot->target, on_greeted, slot);
}

static void after_bursts(Slot *slot)
{
    const Probes *probes = slot->rounds->probes;

    FOR_EACH(port, probes->ports, probes->mesh.n_ports)
        if ((*port)->flights[slot->index].held) {
            greet(slot, STAGE_CONFIRMING);
            return;
        }
    rest(slot);
}

static void on_burst(void *userdata, const BurstResult *result)
{
    Flight *flight = userdata;
    Probes *probes = flight->port->probes;
    Slot *slot = &probes->rounds->slots[flight->peer];

    flight->probe = NULL;
    if (result) {
        Yardstick yardstick = yardstick_of(flight);

        if (result->answered > 0)
            probes->mesh.last_answer = slot->last_answer = now_usec();
        flight->held = !burst_is_flawless(result, &yardstick);
        flight->result = *result;
        if (!flight->held)
            commit(flight, result);
    }
    if (--slot->in_flight == 0)
        after_bursts(slot);
}

static void probe_from(Slot *slot, size_t index)
{
    Probes *probes = slot->rounds->probes;
    ProbePort *port = probes->ports[index];
    MeshPath *path = &port->mesh.paths[slot->index];
    Flight *flight = &port->flights[slot->index];

    path->match = rail_match(probes, index, &path->pairing, &slot->peer->ports);

    const Rail *remote = &slot->peer->ports.rails[path->match.remote];

    if (path->match.obstacle == OBSTACLE_NONE) {
        flight->token = remote->token;
        flight->probe = prober_send(port->prober, remote, &path->match.route, background_plan,
                                    on_burst, flight);
        slot->in_flight++;
        return;
    }
    /* Only the peer can tell us when this is over. One that lacks a port is in no hurry. */
    if (path->match.obstacle != OBSTACLE_NO_PORT || path->pairing.worked ||
        slot->peer->ports.count == 0)
        slot->until_greeting = 0;
    if (path->match.obstacle != OBSTACLE_NO_PORT && path->match.obstacle != OBSTACLE_UNAVAILABLE)
        commit(flight, &burst_unanswered);
}

static void probe(Slot *slot)
{
    const Probes *probes = slot->rounds->probes;

    slot->stage = STAGE_PROBING;
    for (size_t i = 0; i < probes->mesh.n_ports; i++)
        if (probes->ports[i]->mesh.state == RAIL_READY)
            probe_from(slot, i);
    if (slot->in_flight > 0)
        return;
    slot->until_greeting = 0;
    rest(slot);
}

/* A bad burst counts only if the port that it went to is still there: a restart is no loss. */
static void settle_held(Slot *slot, const RailList *now)
{
    const Probes *probes = slot->rounds->probes;

    FOR_EACH(port, probes->ports, probes->mesh.n_ports) {
        Flight *flight = &(*port)->flights[slot->index];
        size_t remote = (*port)->mesh.paths[slot->index].match.remote;

        if (flight->held && now && now->rails[remote].state == RAIL_READY &&
            now->rails[remote].token == flight->token)
            commit(flight, &flight->result);
        flight->held = false;
    }
}

static void note_silence(Slot *slot, const char *problem)
{
    slot->until_greeting = 0;
    if (++slot->failures < SILENT_AFTER)
        return;
    slot->peer->contact = CONTACT_SILENT;
    TEXT_COPY(slot->peer->problem, problem);
}

static void note_answer(Slot *slot, const ControlMessage *reply)
{
    Probes *probes = slot->rounds->probes;
    MeshPeer *peer = slot->peer;

    if (reply->instance == probes->instance) {
        peer->contact = CONTACT_SELF;
        return;
    }
    peer->contact = CONTACT_ANSWERING;
    peer->problem[0] = '\0';
    peer->instance = reply->instance;
    peer->ports = reply->ports;
    slot->failures = 0;
    slot->until_greeting = rounds_until_greeting();
    probes->mesh.last_answer = slot->last_answer = now_usec();
}

static void on_greeted(void *userdata, const ControlMessage *reply, const char *problem)
{
    Slot *slot = userdata;

    if (reply)
        note_answer(slot, reply);
    else
        note_silence(slot, problem);
    settle_held(slot, reply ? &reply->ports : NULL);
    if (reply && slot->stage == STAGE_GREETING && slot->peer->contact == CONTACT_ANSWERING)
        probe(slot);
    else
        rest(slot);
    dial_free(TAKE(slot->dial));
}

static void on_home_greeted(void *userdata, const ControlMessage *reply, const char *problem)
{
    Slot *slot = userdata;

    slot->home_is_back = reply && reply->instance != slot->rounds->probes->instance;
    dial_free(TAKE(slot->home_dial));
}

static void watch_home(Slot *slot)
{
    if (slot->replaced == 0 || slot->home_dial || --slot->until_home_greeting > 0)
        return;
    slot->until_home_greeting = rounds_until_greeting();
    slot->home_dial = probes_greet(slot->rounds->probes, &slot->home, on_home_greeted, slot);
}

static bool is_to_be_replaced(const Slot *slot)
{
    const Mesh *mesh = &slot->rounds->probes->mesh;

    if (!selection_has_spare(&slot->rounds->selection, slot->index))
        return false;
    FOR_EACH(port, mesh->ports, mesh->n_ports)
        if (track_worst_fault(&(*port)->paths[slot->index].track) != FAULT_COUNT &&
            now_usec() - slot->last_answer < FAULTY_PEER_PATIENCE)
            return false;
    return slot->home_is_back || slot->peer->contact == CONTACT_SELF ||
           slot->failures >= REPLACE_AFTER;
}

static void begin_round(Slot *slot)
{
    if (slot->stage != STAGE_IDLE)
        return;
    if (is_to_be_replaced(slot)) {
        slot->replaced = slot->home_is_back ? 0 : slot->replaced + 1;
        fill_slot(slot);
    }
    watch_home(slot);
    if (slot->peer->contact == CONTACT_SELF)
        return;
    if (slot->until_greeting == 0) {
        greet(slot, STAGE_GREETING);
        return;
    }
    slot->until_greeting--;
    probe(slot);
}

static void on_round(void *userdata)
{
    Rounds *rounds = userdata;
    Probes *probes = rounds->probes;

    timer_set(rounds->timer, jittered(probes->manager->config->probe.interval));
    rails_update(probes);
    /* Probes would queue behind a bandwidth test, and take a little from it. */
    if (!probes->test.port)
        FOR_EACH(slot, rounds->slots, probes->mesh.n_peers)
            begin_round(slot);
}

/* The host name is only a hint of where to start. Who is this node, the instance id decides. */
static Selection select_peers(const Probes *probes)
{
    const Manager *manager = probes->manager;
    const Endpoint *listen = &manager->config->probe.listen;
    size_t listed = hostlist_count(roster_list(probes->roster));
    long own = roster_find(probes->roster, listen->host, listen->port, DEFAULT_PROBE_PORT);

    if (own < 0)
        own = roster_find(probes->roster, manager->host, listen->port, DEFAULT_PROBE_PORT);
    return selection_new(listed, listed > PEERS_MAX ? own : -1, manager->host);
}

Rounds *rounds_new(Probes *probes)
{
    if (hostlist_count(roster_list(probes->roster)) == 0)
        return NULL;

    Rounds *rounds = NEW(Rounds);

    rounds->probes = probes;
    rounds->selection = select_peers(probes);
    rounds->timer = timer_new(probes->manager->event, "probe-round", on_round, rounds);
    probes->mesh.n_peers = selection_slots(&rounds->selection);
    probes->mesh.last_answer = now_usec();
    for (size_t i = 0; i < probes->mesh.n_peers; i++) {
        rounds->slots[i] = (Slot){rounds, i, .peer = &probes->mesh.peers[i]};
        fill_slot(&rounds->slots[i]);
    }
    rounds_hurry(rounds);
    return rounds;
}

void rounds_free(Rounds *rounds)
{
    if (!rounds)
        return;

    Probes *probes = rounds->probes;

    FOR_EACH(port, probes->ports, probes->mesh.n_ports)
        FOR_EACH(flight, (*port)->flights, PEERS_MAX) {
            probe_cancel(TAKE(flight->probe));
            flight->held = false;
        }
    FOR_EACH(slot, rounds->slots, PEERS_MAX) {
        dial_free(slot->dial);
        dial_free(slot->home_dial);
    }
    probes->mesh.n_peers = 0;
    timer_free(rounds->timer);
    free(rounds);
}

void rounds_hurry(Rounds *rounds)
{
    if (!rounds)
        return;

    Usec spread = MIN(rounds->probes->manager->config->probe.interval, HURRY_SPREAD);

    timer_set_within(rounds->timer, (Usec)random_below((uint64_t)spread));
}

bool rounds_know_address(const Rounds *rounds, const SocketAddress *address)
{
    for (size_t i = 0; rounds && i < PEERS_MAX; i++)
        if (address_list_has_host(&rounds->slots[i].target.addresses, address))
            return true;
    return false;
}
