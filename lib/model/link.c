#include "lib/model/link.h"

const char *port_state_name(PortState state)
{
    static const char *const names[] = {NULL, "Down", "Init", "Armed", "Active"};

    return state < ELEMENTS(names) ? names[state] : NULL;
}

const char *physical_state_name(PhysicalState state)
{
    static const char *const names[] = {
        NULL, "Sleep", "Polling", "Disabled", "Training", "LinkUp", "ErrorRecovery", "PhyTest",
    };

    return state < ELEMENTS(names) ? names[state] : NULL;
}

const char *node_type_name(NodeType type)
{
    static const char *const names[] = {NULL, "adapter", "switch", "router"};

    return type < ELEMENTS(names) ? names[type] : NULL;
}

PortState port_state_from_name(const char *name)
{
    PortState state = STATE_ACTIVE;

    while (state != STATE_UNKNOWN && !text_equal(port_state_name(state), name))
        state--;
    return state;
}

PhysicalState physical_state_from_name(const char *name)
{
    PhysicalState state = PHYSICAL_TEST;

    while (state != PHYSICAL_UNKNOWN && !text_equal(physical_state_name(state), name))
        state--;
    return state;
}
