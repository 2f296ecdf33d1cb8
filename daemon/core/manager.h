/* The manager owns the loop, the configuration and the services, and tells each what is new. */
#pragma once

#include <limits.h>

#include "daemon/config/config.h"
#include "daemon/core/now.h"
#include "daemon/core/request.h"
#include "daemon/core/worker.h"
#include "lib/model/node.h"

typedef struct Options {
    const char *config_path; /* NULL: the default, which may be absent */
    const char *socket_path;
    const char *state_dir; /* NULL: keep no state */
    const char *sysroot;   /* "" for this machine */
    bool once;
    const char *request; /* the one that --once answers */
} Options;

/* Only the main loop may touch it. Workers get copies of what they need. */
struct Manager {
    Options options;
    Config *config; /* replaced on reload, so keep no pointers into it */
    sd_event *event;
    Mailbox *mailbox;
    char host[HOST_NAME_MAX + 1];
    bool live;  /* the sysfs is a running kernel's, so MADs and verbs may be used */
    bool ready; /* the first look at the machine is complete */
    Usec started;
    size_t n_started; /* services */
    Node node; /* kept by the ports service; a Port may be gone after the next ports_changed */

    /* Each service's own state. */
    struct Store *store;
    struct Alerts *alerts;
    struct History *history;
    struct Ports *ports;
    struct VerbsWatch *verbs;
    struct Probes *probes;
    struct Host *host_checks;
    struct Fabric *fabric;
    struct Metrics *metrics;
    struct Server *server;
    struct Core *core;
};

typedef enum Detail {
    DETAIL_STATUS,
    DETAIL_DOCTOR, /* the status document and more */
} Detail;

/* Services start in the order of services.c and stop in reverse. The other hooks may be NULL. */
typedef struct Service {
    int (*start)(Manager *manager, Error *error);
    void (*stop)(Manager *manager); /* also after a failed start; open requests were cancelled */
    void (*reconfigure)(Manager *manager);
    /* A port came, went or was renamed, or its state, LID, rate or verbs access changed. */
    void (*ports_changed)(Manager *manager);
    /* Fresh readings were judged: at least once every poll_interval, even with no ports. */
    void (*ports_judged)(Manager *manager);
    /* `doctor` was asked for: start reading what is otherwise read rarely. */
    void (*refresh)(Manager *manager);
    /* Holds back readiness and `doctor`, for a few seconds at most, until manager_changed(). */
    bool (*busy)(const Manager *manager);
    /* Adds to the document. Item n of its "ports" is manager->node.ports[n]. */
    void (*describe)(Manager *manager, Detail detail, json_object *document);
    const Method *methods; /* ends with {0} */
} Service;

/* Needs `options` and `config`, which it takes over. Call manager_stop() also if this fails. */
int manager_start(Manager *manager, Error *error);

/* Exits with `exit_code` instead of returning if a thread hangs. */
void manager_stop(Manager *manager, int exit_code);

/* Call after any change to what `describe` or `busy` would give. It is cheap. */
void manager_changed(Manager *manager);

/* The status or doctor document as of now. The caller frees it. */
json_object *manager_describe(Manager *manager, Detail detail);

/* An object with the members that every document starts with: schema, version, host and time. */
json_object *manager_new_document(const Manager *manager);

/* For the ports service. */
void manager_ports_changed(Manager *manager);
void manager_ports_judged(Manager *manager);
