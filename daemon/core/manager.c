#include "daemon/core/manager.h"

#include <errno.h>
#include <signal.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "daemon/core/core.h"
#include "daemon/core/log.h"
#include "daemon/core/services.h"
#include "daemon/sysfs/file.h"
#include "daemon/sysfs/inventory.h"

/* How long a thread that hangs on its adapter may delay the exit. */
#define STOP_PATIENCE (5 * SECOND)

void manager_ports_changed(Manager *manager)
{
    CALL_SERVICES(ports_changed, manager);
}

void manager_ports_judged(Manager *manager)
{
    manager->core->judged_wall = clock_now().wall;
    manager_changed(manager);
    CALL_SERVICES(ports_judged, manager);
}

static int on_signal(sd_event_source *source, const struct signalfd_siginfo *info, void *userdata)
{
    Manager *manager = userdata;

    if (info->ssi_signo == SIGHUP && !manager->options.once)
        reload_configuration(manager, NULL);
    else
        sd_event_exit(manager->event,
                      manager->options.once ? health_exit_code(SEVERITY_UNKNOWN) : 0);
    return 0;
}

/* Before any thread starts, so that all of them inherit the mask. */
static int watch_signals(Manager *manager)
{
    static const int handled[] = {SIGTERM, SIGINT, SIGHUP};
    sigset_t blocked;
    int r = 0;

    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* a write past a file size limit should fail like any other */
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGCHLD);
    FOR_EACH(number, handled, ELEMENTS(handled))
        sigaddset(&blocked, *number);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    for (size_t i = 0; i < ELEMENTS(handled) && r >= 0; i++)
        r = sd_event_add_signal(manager->event, NULL, handled[i], on_signal, manager);
    return r;
}

/* A captured machine goes by its own name. */
static void find_host_name(Manager *manager)
{
    if (!manager->live)
        read_text(path("%s/proc/sys/kernel/hostname", manager->options.sysroot).text, manager->host,
                  sizeof(manager->host));
    if (text_empty(manager->host))
        gethostname(manager->host, sizeof(manager->host) - 1);
}

int manager_start(Manager *manager, Error *error)
{
    int r = sd_event_default(&manager->event);

    if (r >= 0)
        r = watch_signals(manager);
    if (r >= 0)
        r = mailbox_new(manager->event, &manager->mailbox);
    if (r >= 0 && !manager->options.once)
        r = sd_event_set_watchdog(manager->event, true);
    if (r < 0)
        return error_set(error, r, "cannot set up the event loop: %s", strerror(-r));

    manager->started = now_usec();
    manager->live = sysroot_is_live(manager->options.sysroot);
    find_host_name(manager);
    while (r >= 0 && manager->n_started < n_services)
        r = services[manager->n_started++]->start(manager, error);
    return r;
}

void manager_stop(Manager *manager, int exit_code)
{
    if (!manager->options.once)
        sd_notify(false, "STOPPING=1");
    /* The socket goes first, so that open requests are cancelled while their services still run. */
    if (manager->n_started > 0)
        services[0]->stop(manager);
    while (manager->n_started > 1)
        services[--manager->n_started]->stop(manager);

    if (!mailbox_close(manager->mailbox, STOP_PATIENCE)) {
        log_warning("a thread still waits for a device or a disk; exiting without it");
        /* Exit handlers would free what that thread is using. */
        fflush(NULL);
        _exit(exit_code);
    }
    sd_event_unref(manager->event);
    config_free(manager->config);
}
