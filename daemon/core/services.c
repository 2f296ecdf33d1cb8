#include "daemon/core/services.h"

#include "daemon/alerts/alerts.h"
#include "daemon/core/core.h"
#include "daemon/fabric/fabric.h"
#include "daemon/host/host.h"
#include "daemon/metrics/metrics.h"
#include "daemon/ports/ports.h"
#include "daemon/probe/probes.h"
#include "daemon/socket/server.h"
#include "daemon/store/history.h"
#include "daemon/store/store.h"
#include "daemon/verbs/watch.h"

/* The socket comes first, so that a second daemon is refused before it touches the store. */
const Service *const services[] = {
    &server_service,  &store_service,   &alerts_service, &ports_service,
    &history_service, &verbs_service,   &probes_service, &host_service,
    &fabric_service,  &metrics_service, &core_service,
};

const size_t n_services = ELEMENTS(services);

const Method *manager_method_at(size_t index)
{
    FOR_EACH(service, services, ELEMENTS(services))
        for (const Method *method = (*service)->methods; method && method->name; method++)
            if (index-- == 0)
                return method;
    return NULL;
}

const Method *manager_find_method(const char *name)
{
    const Method *method;

    for (size_t i = 0; (method = manager_method_at(i)); i++)
        if (text_equal(method->name, name))
            break;
    return method;
}
