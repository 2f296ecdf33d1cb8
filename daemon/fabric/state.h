/* What the parts of the fabric service share. Main loop only, unless a member says otherwise. */
#pragma once

#include "daemon/core/manager.h"
#include "lib/fabric/report.h"

/* The outcome of the last sweep of one subnet. It owns its members, and they no longer change. */
typedef struct Subnet {
    char port_key[PORT_NAME_SIZE];
    Topology *topology;
    FabricVerdict verdict;
    FabricReport report;
    Census census;
    Clock finished;
    Usec duration;
    unsigned sweeps; /* of this subnet so far */
    unsigned round;  /* the periodic round in or after which it was swept */
    bool watched;    /* its findings go to the alerts */
    bool lost;       /* the last round did not reach it */
} Subnet;

/* A `fabric` request that waits for a sweep. */
typedef struct Waiter {
    struct Fabric *fabric;
    Request *request;
    char port_name[PORT_NAME_SIZE];
    bool served; /* by the sweep that is running */
} Waiter;

typedef struct Fabric {
    Manager *manager; /* NULL once the service has stopped; jobs may still hold references */
    unsigned references;
    Worker *worker; /* started when first needed */

    struct SweepJob *job; /* one at a time */
    FabricMemory memory;  /* only the job touches it */
    bool memory_loaded;
    Usec next_counter_save;
    Subnet **subnets;
    size_t n_subnets;

    Waiter **waiters;
    size_t n_waiters;
    bool answering; /* the waiters of the sweep that has just ended */
    Timer *progress_timer;

    bool sweeping; /* periodically */
    Timer *round_timer;
    unsigned round;
    bool in_round;
    size_t next_port; /* of the round, which goes through the ports twice */
    char *problem;    /* why the last round could not sweep, or not all; else NULL */
    bool round_failed;

    struct TraceJob **traces;
    size_t n_traces;
    Usec trace_debt, next_search; /* the limits on unprivileged users */
} Fabric;

Fabric *fabric_ref(Fabric *fabric);
void fabric_unref(Fabric *fabric);

/* Makes sure that there is a `worker`. */
int fabric_start_worker(Fabric *fabric, Error *error);
