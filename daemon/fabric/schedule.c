#include "daemon/fabric/schedule.h"

#include "daemon/fabric/local_port.h"
#include "daemon/fabric/subnets.h"
#include "daemon/fabric/sweep_job.h"

#define PROGRESS_INTERVAL (250 * MILLISECOND)
#define FIRST_ROUND_WITHIN (2 * SECOND)

static void run_next(Fabric *fabric);

static void reply(Request *request, const Subnet *subnet)
{
    json_object *links = json_at(request_params(request), "links");
    AUTO_FREE char *brief = NULL;

    if (links && !json_object_get_boolean(links))
        brief = fabric_report_without_links(&subnet->report);
    request_reply_text(request, brief ?: subnet->report.text);
}

static Request *take_request(Fabric *fabric, size_t index)
{
    AUTO_FREE Waiter *waiter = fabric->waiters[index];

    REMOVE_AT(fabric->waiters, fabric->n_waiters, index);
    return waiter->request;
}

static const char *accept_target(const Request *request)
{
    return json_string_at(request_params(request), "accept", NULL);
}

static void answer(Request *request, const SweepOutcome *outcome)
{
    if (!outcome->subnet)
        request_fail(request, "unavailable", "cannot sweep the subnet: %s", outcome->problem);
    else if (accept_target(request) && outcome->accepted == 0)
        request_fail(request, "not_found",
                     "no cable is known at %s; give NODE/PORT or GUID/PORT as a finding has it",
                     accept_target(request));
    else
        reply(request, outcome->subnet);
}

/* Answering one client may make others come and go, so each is looked for anew. */
static void answer_served(Fabric *fabric, const SweepOutcome *outcome)
{
    for (size_t i = 0; i < fabric->n_waiters; i++) {
        if (fabric->waiters[i]->served) {
            answer(take_request(fabric, i), outcome);
            i = SIZE_MAX;
        }
    }
}

static void note_problem(Fabric *fabric, const char *problem)
{
    free(fabric->problem);
    fabric->problem = xstrdup(problem);
    fabric->round_failed = true;
}

static void sweep_done(Fabric *fabric, const SweepOutcome *outcome)
{
    if (outcome->periodic && !outcome->subnet)
        note_problem(fabric, outcome->problem);
    fabric->answering = true;
    answer_served(fabric, outcome);
    fabric->answering = false;
    run_next(fabric);
}

/* A request gets a sweep that began after it, which it shares with others for the same port. */
static void serve_first_waiter(Fabric *fabric)
{
    Waiter *first = fabric->waiters[0];
    const Port *port = node_find_port(&fabric->manager->node, first->port_name);
    SweepOrder order = {.accept = accept_target(first->request), .done = sweep_done};
    Error error = {"the port has gone"};

    if (!port || sweep_job_start(fabric, port, &order, &error) < 0) {
        answer(take_request(fabric, 0), &(SweepOutcome){.problem = error.message});
        return;
    }
    FOR_EACH(waiter, fabric->waiters, fabric->n_waiters)
        (*waiter)->served = *waiter == first || (!accept_target((*waiter)->request) &&
                                                 text_equal((*waiter)->port_name, port->id.name));
}

static void end_round(Fabric *fabric)
{
    size_t n_subnets = fabric->n_subnets;
    bool had_problem = fabric->problem;
    const Port *lost = subnets_end_round(fabric);

    if (!fabric->round_failed) {
        free(TAKE(fabric->problem));
        if (lost)
            fabric->problem = xasprintf("%s is down or can't send MADs", lost->id.name);
        else if (!subnets_any_in_reach(fabric))
            note_problem(fabric, "no InfiniBand port is up and able to send MADs");
    }
    if (had_problem || fabric->problem || fabric->n_subnets != n_subnets)
        subnets_report(fabric);
    fabric->in_round = fabric->round_failed = false;
    timer_set(fabric->round_timer, jittered(fabric->manager->config->fabric.interval));
}

/*
 * A round sweeps each subnet once, however many of this node's ports are on it. Active ports go
 * first, since only they can read counters.
 */
static void continue_round(Fabric *fabric)
{
    const Node *node = &fabric->manager->node;

    if (fabric->next_port >= 2 * node->n_ports) {
        end_round(fabric);
        return;
    }

    bool wants_active = fabric->next_port < node->n_ports;
    const Port *port = node->ports[fabric->next_port++ - (wants_active ? 0 : node->n_ports)];

    if (port_is_active(port) != wants_active || !port_is_swept(fabric, port) ||
        !port_reaches_subnet(port))
        return;

    const Subnet *subnet = subnet_of_port(fabric, &port->id);
    SweepOrder order = {.periodic = true, .done = sweep_done};
    Error error;

    if (subnet && subnet->watched && subnet->round == fabric->round)
        return;
    if (sweep_job_start(fabric, port, &order, &error) < 0)
        note_problem(fabric, error.message);
}

static void run_next(Fabric *fabric)
{
    while (!fabric->job && !fabric->answering && (fabric->n_waiters > 0 || fabric->in_round)) {
        if (fabric->n_waiters > 0)
            serve_first_waiter(fabric);
        else
            continue_round(fabric);
    }
}

static void begin_round(void *userdata)
{
    Fabric *fabric = userdata;

    if (!fabric->manager->ready) {
        timer_set(fabric->round_timer, PROGRESS_INTERVAL);
        return;
    }
    fabric->round++;
    fabric->in_round = true;
    fabric->next_port = 0;
    run_next(fabric);
}

static void send_progress(void *userdata)
{
    Fabric *fabric = userdata;

    for (size_t i = 0; fabric->job && i < fabric->n_waiters; i++)
        request_progress(fabric->waiters[i]->request, sweep_job_progress(fabric->job));
    if (fabric->n_waiters > 0)
        timer_set(fabric->progress_timer, PROGRESS_INTERVAL);
}

static void forget_waiter(void *userdata)
{
    Fabric *fabric = ((Waiter *)userdata)->fabric;

    for (size_t i = 0; i < fabric->n_waiters; i++) {
        if (fabric->waiters[i] == userdata) {
            take_request(fabric, i);
            return;
        }
    }
}

static void wait_for_sweep(Fabric *fabric, const Port *port, Request *request)
{
    Waiter *waiter = NEW(Waiter);

    *waiter = (Waiter){fabric, request};
    TEXT_COPY(waiter->port_name, port->id.name);
    *APPEND(fabric->waiters, fabric->n_waiters) = waiter;
    request_on_cancel(request, forget_waiter, waiter);
    timer_set_within(fabric->progress_timer, PROGRESS_INTERVAL);
    run_next(fabric);
}

void handle_fabric(Manager *manager, Request *request)
{
    Fabric *fabric = manager->fabric;
    const Port *port = port_for_request(manager, request);

    if (!port)
        return;

    const Subnet *last = subnet_of_port(fabric, &port->id);
    bool wants_last = json_bool_at(request_params(request), "last");

    if (accept_target(request)) {
        if (request_require_admin(request, "accepting a cable"))
            wait_for_sweep(fabric, port, request);
    } else if (subnet_is_recent(fabric, last) &&
               (wants_last || !request_caller(request)->is_admin)) {
        reply(request, last);
    } else if (wants_last) {
        request_fail(request, "not_found", "there is no recent sweep through %s", port->id.name);
    } else if (request_require_admin(request, "a new sweep of the fabric")) {
        wait_for_sweep(fabric, port, request);
    }
}

void schedule_reconfigure(Fabric *fabric)
{
    const Manager *manager = fabric->manager;
    Usec interval = manager->config->fabric.interval;
    bool was_sweeping = fabric->sweeping;

    if (manager->options.once)
        return;
    fabric->sweeping = config_sweeps_on(manager->config, manager->host);
    if (!fabric->sweeping) {
        fabric->in_round = false;
        timer_stop(fabric->round_timer);
        subnets_report(fabric);
    } else if (!was_sweeping) {
        timer_set(fabric->round_timer,
                  (Usec)random_below((uint64_t)MIN(interval, FIRST_ROUND_WITHIN)));
    } else if (!fabric->in_round) {
        timer_set_within(fabric->round_timer, jittered(interval));
    }
}

void schedule_start(Fabric *fabric)
{
    fabric->round_timer = timer_new(fabric->manager->event, "fabric round", begin_round, fabric);
    fabric->progress_timer =
        timer_new(fabric->manager->event, "fabric progress", send_progress, fabric);
    schedule_reconfigure(fabric);
}

void schedule_stop(Fabric *fabric)
{
    timer_free(fabric->round_timer);
    timer_free(fabric->progress_timer);
}
