#include "daemon/core/core.h"

#include "build_config.h"
#include "daemon/core/services.h"
#include "lib/memory/port_memory.h"

/* Long enough for a hung adapter to be reported as such. */
#define START_PATIENCE (12 * SECOND)
#define DOCTOR_PATIENCE (5 * SECOND)

struct Waiter {
    Core *core;
    Request *request;
};

json_object *manager_new_document(const Manager *manager)
{
    json_object *document = json_new_object();

    json_add_int(document, "schema", DOCUMENT_SCHEMA);
    json_add_string(document, "version", IBHEALTH_VERSION);
    json_add_string(document, "host", manager->host);
    json_add_wall(document, "time", manager->core->judged_wall);
    return document;
}

static bool has_stale_port(const Node *node)
{
    FOR_EACH(port, node->ports, node->n_ports)
        if (port_is_watched(*port) && (*port)->memory->seen_active &&
            (*port)->reading.source == SOURCE_NONE)
            return true;
    return false;
}

json_object *manager_describe(Manager *manager, Detail detail)
{
    json_object *document = manager_new_document(manager);

    /* The services fill these in; adding them here fixes their order. */
    json_add_null(document, "health");
    json_add_bool(document, "stale", has_stale_port(&manager->node));
    json_add_double(document, "poll_interval_s", seconds(manager->config->daemon.poll_interval));
    json_add_double(document, "settle_s", seconds(manager->config->daemon.settle));
    json_add_array(document, "ports");
    json_add_array(document, "peers");
    CALL_SERVICES(describe, manager, detail, document);
    return document;
}

static void reply_with_document(Manager *manager, Request *request, Detail detail)
{
    char **cached = &manager->core->cached[detail];

    if (!*cached) {
        AUTO_JSON json_object *document = manager_describe(manager, detail);

        *cached = xstrdup(json_text(document));
    }
    request_reply_text(request, *cached);
}

static void forget_documents(Core *core)
{
    FOR_EACH(text, core->cached, ELEMENTS(core->cached))
        free(TAKE(*text));
}

void manager_changed(Manager *manager)
{
    Core *core = manager->core;

    if (!core)
        return;
    forget_documents(core);
    if (!manager->ready || core->n_waiters > 0)
        timer_set(core->settled, 0);
}

/* Ends the wait for the services: that of the start, or that of `doctor`. */
static void stop_waiting(void *userdata)
{
    Manager *manager = userdata;
    Core *core = manager->core;

    timer_stop(core->patience);
    if (!manager->ready) {
        manager->ready = true;
        manager_ports_judged(manager);
        if (manager->options.once)
            answer_once(manager);
        else
            notify_ready(manager);
        return;
    }
    /* An answer may let in the client's next request, which must wait its own turn. */
    for (size_t left = core->n_waiters; left > 0 && core->n_waiters > 0; left--) {
        AUTO_FREE Waiter *waiter = core->waiters[0];

        REMOVE_AT(core->waiters, core->n_waiters, 0);
        reply_with_document(manager, waiter->request, DETAIL_DOCTOR);
    }
}

static void check_services(void *userdata)
{
    FOR_EACH(service, services, n_services)
        if ((*service)->busy && (*service)->busy(userdata))
            return;
    stop_waiting(userdata);
}

static void method_status(Manager *manager, Request *request)
{
    reply_with_document(manager, request, DETAIL_STATUS);
}

static void drop_waiter(void *userdata)
{
    AUTO_FREE Waiter *waiter = userdata;
    Core *core = waiter->core;

    for (size_t i = 0; i < core->n_waiters; i++)
        if (core->waiters[i] == waiter)
            REMOVE_AT(core->waiters, core->n_waiters, i);
}

static void method_doctor(Manager *manager, Request *request)
{
    Core *core = manager->core;
    Waiter *waiter = NEW(Waiter);

    *waiter = (Waiter){core, request};
    *APPEND(core->waiters, core->n_waiters) = waiter;
    request_on_cancel(request, drop_waiter, waiter);
    CALL_SERVICES(refresh, manager);
    timer_set_within(core->patience, DOCTOR_PATIENCE);
    timer_set(core->settled, 0);
}

static int core_start(Manager *manager, Error *error)
{
    Core *core = manager->core = NEW(Core);

    core->judged_wall = clock_now().wall;
    core->settled = timer_new(manager->event, "services settled", check_services, manager);
    core->patience = timer_new(manager->event, "patience", stop_waiting, manager);
    timer_set(core->patience, START_PATIENCE);
    return 0;
}

static void core_stop(Manager *manager)
{
    if (manager->core->once_request)
        request_cancel(manager->core->once_request);

    AUTO_FREE Core *core = TAKE(manager->core);

    worker_stop(core->reloader, NULL, NULL);
    timer_free(core->settled);
    timer_free(core->patience);
    forget_documents(core);
    free(core->waiters);
}

static const Method methods[] = {
    {"status", method_status},
    {"doctor", method_doctor},
    {"reload", reload_configuration, .admin_only = true},
    {0},
};

const Service core_service = {
    .start = core_start,
    .stop = core_stop,
    .ports_judged = notify_health,
    .methods = methods,
};
