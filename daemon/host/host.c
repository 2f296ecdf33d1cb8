#include "daemon/host/host.h"

#include <errno.h>
#include <math.h>

#include "daemon/alerts/alerts.h"
#include "daemon/host/readers.h"
#include "daemon/ports/ports.h"
#include "daemon/probe/probes.h"
#include "lib/findings/trouble.h"
#include "lib/host/explain.h"

#define READ_INTERVAL MINUTE
#define RETRY_INTERVAL (5 * SECOND)
#define REFRESH_GAP (500 * MILLISECOND) /* anyone may ask for `doctor` */
#define CHANGE_GAP SECOND               /* a flapping link changes often */
#define THOROUGH_INTERVAL (10 * MINUTE) /* catches a process that became a launcher by exec */
#define OVERDUE_AFTER (2 * SECOND)

typedef struct Host {
    Worker *worker;
    Timer *timer;
    HostSnapshot *snapshot; /* NULL before the first reading */
    PcieHistory history;
    ReaderCache cache; /* the job's while one runs */
    Usec read_started, thorough_started;
    int failure; /* why the last reading was discarded, or 0 */
    bool reading;
    bool outdated; /* ports changed since the last reading began */
    bool awaited;  /* by `doctor` */
} Host;

typedef struct ReadJob {
    Manager *manager;
    char *root;
    PortToRead *ports;
    size_t n_ports;
    bool ports_known, thorough;
    ReaderCache cache;
    HostSnapshot *snapshot;
    int failure;
} ReadJob;

static Measured measured_on(const Manager *manager, const Port *port)
{
    Measured measured = {probes_measured_gbps(manager, port), NAN, NAN};

    probes_timing(manager, port, &measured.latency_us, &measured.wake_us);
    return measured;
}

Budget host_budget(const Manager *manager, const Port *port)
{
    return budget_of(port, manager->host_checks->snapshot, measured_on(manager, port).gbps);
}

static Measured *measure_ports(const Manager *manager)
{
    Measured *measured = xcalloc(manager->node.n_ports, sizeof(Measured));

    for (size_t i = 0; i < manager->node.n_ports; i++)
        measured[i] = measured_on(manager, manager->node.ports[i]);
    return measured;
}

static Review review_of(const Manager *manager, const Measured *measured)
{
    static const HostSnapshot unread;
    const Host *host = manager->host_checks;

    return (Review){&manager->node, host->snapshot ?: &unread, &host->history, measured};
}

static void judge(Manager *manager, bool ports_known)
{
    AUTO_FREE Measured *measured = measure_ports(manager);
    CLEANUP(review_clear) Review review = review_of(manager, measured);

    review_host(&review);
    /* A reading covers only the ports that it was given. */
    if (!ports_known)
        finding_list_add_blind_spot(&review.findings, ~BIT(FINDING_DEVICE_UNREADABLE), NULL, NULL);
    alerts_report(manager, SCOPE_HOST, &review.findings);
}

static void report_failure(Manager *manager, int code)
{
    CLEANUP(finding_list_clear) FindingList list = {0};

    review_failed_reading(code, &list);
    alerts_report(manager, SCOPE_HOST, &list);
}

static bool run_job(void *userdata)
{
    ReadJob *job = userdata;

    job->snapshot = read_host(job->root, job->ports, job->n_ports, job->thorough, &job->cache);
    job->failure = take_shortage();
    return true;
}

/* Whoever waits for the result is not kept waiting for the gap too. */
static void schedule(const Manager *manager)
{
    const Host *host = manager->host_checks;
    Usec gap_left = MAX(host->read_started + CHANGE_GAP - now_usec(), 0);

    if (!host->outdated)
        timer_set(host->timer, jittered(READ_INTERVAL));
    else
        timer_set(host->timer, manager->ready && !host->awaited ? gap_left : 0);
}

static void adopt_reading(Manager *manager, ReadJob *job)
{
    Host *host = manager->host_checks;

    host_snapshot_free(host->snapshot);
    host->snapshot = TAKE(job->snapshot);
    host->cache = job->cache;
    job->cache = (ReaderCache){0};
    host->awaited &= host->outdated;
    pcie_history_add(&host->history, host->snapshot);
    judge(manager, job->ports_known);
    schedule(manager);
}

static void take_result(Manager *manager, ReadJob *job)
{
    Host *host = manager->host_checks;

    host->reading = false;
    host->failure = job->failure;
    if (host->failure) {
        host->awaited = false;
        report_failure(manager, host->failure);
        timer_set(host->timer, RETRY_INTERVAL);
    } else {
        adopt_reading(manager, job);
    }
    manager_changed(manager);
}

static void finish_job(void *userdata, bool cancelled)
{
    AUTO_FREE ReadJob *job = userdata;

    if (!cancelled)
        take_result(job->manager, job);
    host_snapshot_free(job->snapshot);
    reader_cache_clear(&job->cache);
    free(job->ports);
    free(job->root);
}

static void start_reading(void *userdata)
{
    static const Task task = {run_job, finish_job};
    Manager *manager = userdata;
    Host *host = manager->host_checks;

    if (host->reading)
        return;

    ReadJob *job = NEW(ReadJob);

    host->read_started = now_usec();
    *job = (ReadJob){
        .manager = manager,
        .root = xstrdup(manager->options.sysroot),
        .ports_known = ports_are_known(manager),
        .thorough =
            host->awaited || host->read_started - host->thorough_started > THOROUGH_INTERVAL,
        .cache = host->cache,
    };
    FOR_EACH(port, manager->node.ports, manager->node.n_ports)
        if (port_is_watched(*port))
            *APPEND(job->ports, job->n_ports) = (PortToRead){(*port)->id, port_is_active(*port)};
    if (job->thorough)
        host->thorough_started = host->read_started;
    host->cache = (ReaderCache){0};
    host->reading = true;
    host->outdated = false;
    worker_submit(host->worker, &task, job);
}

static void mark_outdated(Manager *manager)
{
    manager->host_checks->outdated = true;
    schedule(manager);
}

static bool has_read_for(const Host *host, Usec duration)
{
    return host->reading && now_usec() - host->read_started > duration;
}

static void ports_judged(Manager *manager)
{
    const Host *host = manager->host_checks;

    /* A node without ports has no change to start from. */
    if (!host->snapshot && !host->failure)
        start_reading(manager);
    if (has_read_for(host, HANG_LIMIT))
        report_failure(manager, -ETIMEDOUT);
}

static void refresh(Manager *manager)
{
    Host *host = manager->host_checks;

    if (!host->reading && !host->outdated && now_usec() - host->read_started < REFRESH_GAP)
        return;
    host->awaited = true;
    start_reading(manager);
}

static bool busy(const Manager *manager)
{
    const Host *host = manager->host_checks;

    if (host->failure && !host->reading)
        return false;
    return !host->snapshot || host->awaited ||
           (!manager->ready && (host->reading || host->outdated));
}

static void describe_review(const Manager *manager, json_object *document)
{
    const Host *host = manager->host_checks;
    AUTO_FREE Measured *measured = measure_ports(manager);
    CLEANUP(review_clear) Review review = review_of(manager, measured);
    AUTO_JSON json_object *alerts = json_new_object();
    bool overdue = (!host->snapshot && !host->failure) || has_read_for(host, OVERDUE_AFTER);
    int trouble = overdue ? -ETIMEDOUT : host->failure;

    if (trouble)
        review_note(&review, NOTE_UNCHECKED, "host", NULL,
                    "reading sysfs or /proc %s, so PCIe, CPU and IPoIB facts are %s",
                    trouble_text(trouble).text, host->snapshot ? "old" : "missing");
    alerts_describe(manager, false, alerts);
    explain_ports(&review, json_at(alerts, "findings"));
    if (!trouble)
        review_host(&review);
    explain_false_leads(&review);
    explain_facts(&review, document);
    review_describe_notes(&review, document);
}

static void describe(Manager *manager, Detail detail, json_object *document)
{
    for (size_t i = 0; i < manager->node.n_ports; i++) {
        Budget budget = host_budget(manager, manager->node.ports[i]);

        json_add(json_item(json_at(document, "ports"), i), "budget", budget_to_json(&budget));
    }
    if (detail == DETAIL_DOCTOR)
        describe_review(manager, document);
}

static int start(Manager *manager, Error *error)
{
    Host *host = manager->host_checks = NEW(Host);
    int r = worker_new(manager->mailbox, "host", &host->worker);

    if (r < 0)
        return error_set(error, r, "can't start the host checks' thread: %s", strerror(-r));
    host->timer = timer_new(manager->event, "host", start_reading, manager);
    return 0;
}

static void stop(Manager *manager)
{
    AUTO_FREE Host *host = TAKE(manager->host_checks);

    worker_stop(host->worker, NULL, NULL);
    timer_free(host->timer);
    host_snapshot_free(host->snapshot);
    pcie_history_clear(&host->history);
    reader_cache_clear(&host->cache);
}

const Service host_service = {
    .start = start,
    .stop = stop,
    .reconfigure = mark_outdated,
    .ports_changed = mark_outdated,
    .ports_judged = ports_judged,
    .refresh = refresh,
    .busy = busy,
    .describe = describe,
};
