/* The list of services, and their methods. */
#pragma once

#include "daemon/core/manager.h"

/* In the order in which they start. */
extern const Service *const services[];
extern const size_t n_services;

/* Calls one hook of every service that has it: CALL_SERVICES(refresh, manager). */
#define CALL_SERVICES(hook, ...)            \
    FOR_EACH(service, services, n_services) \
        if ((*service)->hook)               \
    (*service)->hook(__VA_ARGS__)

/* NULL if there is none. */
const Method *manager_find_method(const char *name);
const Method *manager_method_at(size_t index);
