#include "daemon/core/log.h"
#include "daemon/ports/state.h"

static bool is_same_port(const PortIdentity *a, const PortIdentity *b)
{
    return text_equal(a->name, b->name) && text_equal(a->key, b->key) && a->layer == b->layer &&
           a->is_plane == b->is_plane && a->device.instance == b->device.instance &&
           a->device.guid == b->device.guid && a->device.is_virtual == b->device.is_virtual;
}

/* Takes the port's agent out of the old roster, or starts one. NULL if that fails. */
static Agent *agent_for(Manager *manager, const PortIdentity *id)
{
    Ports *ports = manager->ports;
    Agent *agent;

    FOR_EACH(known, manager->node.ports, manager->node.n_ports) {
        if (*known && is_same_port(&(*known)->id, id)) {
            ports->changed |= (*known)->id.device.has_verbs != id->device.has_verbs;
            (*known)->id = *id;
            return agent_of(TAKE(*known));
        }
    }

    int r = agent_new(manager, id, verdict_take_reading, &agent);

    if (r < 0) {
        log_error("cannot start a thread to watch %s: %s", id->name, strerror(-r));
        return NULL;
    }
    ports->changed = true;
    return agent;
}

void roster_clear(Manager *manager)
{
    FOR_EACH_AGENT(agent, manager) {
        agent_free(agent);
        manager->ports->changed = true;
    }
    free(manager->node.ports);
    free(manager->node.adapters);
    manager->node = (Node){0};
}

void roster_apply_settings(Manager *manager)
{
    bool sweeps = config_sweeps_on(manager->config, manager->host);

    FOR_EACH_AGENT(agent, manager) {
        agent->port.settings = config_link_settings(manager->config, &agent->port.id);
        agent->watch_sm = sweeps;
    }
}

void roster_update(Manager *manager, Inventory *inventory)
{
    Ports *ports = manager->ports;
    Node node = {
        .ports = xcalloc(inventory->n_ports, sizeof(Port *)),
        .adapters = TAKE(inventory->adapters),
        .n_adapters = inventory->n_adapters,
    };

    FOR_EACH(id, inventory->ports, inventory->n_ports) {
        Agent *agent = agent_for(manager, id);

        if (agent)
            node.ports[node.n_ports++] = &agent->port;
    }
    roster_clear(manager);
    manager->node = node;
    node_memory_match(&ports->memory, &manager->node, verdict_onset(manager));
    roster_apply_settings(manager);
    ports->listed = ports->unjudged = true;

    FOR_EACH_AGENT(agent, manager)
        if (agent->port.reading.time == 0 && !agent->polling)
            agent_poll(agent);
    /* At once, because other services hold pointers to ports, and devices wait to be let go. */
    verdict_judge(manager);
}
