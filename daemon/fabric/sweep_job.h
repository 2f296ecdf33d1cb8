/* A sweep from start to finish: read on the port's thread, judged and written on the service's. */
#pragma once

#include "daemon/fabric/state.h"

typedef struct SweepOutcome {
    const Subnet *subnet; /* NULL if it failed */
    const char *problem;
    size_t accepted; /* cables */
    bool periodic;
} SweepOutcome;

typedef struct SweepOrder {
    bool periodic;
    const char *accept; /* a target for fabric_memory_accept(), or NULL */
    /* On the main loop, with fabric->job NULL again. Not called if the service stops first. */
    void (*done)(Fabric *fabric, const SweepOutcome *outcome);
} SweepOrder;

/* Sets fabric->job, which must be NULL. */
int sweep_job_start(Fabric *fabric, const Port *port, const SweepOrder *order, Error *error);

/* {"nodes", "switches", "switches_done"} so far. The caller frees it. */
json_object *sweep_job_progress(const struct SweepJob *job);
