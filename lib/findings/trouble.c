#include "lib/findings/trouble.h"

#include <errno.h>

Phrase trouble_text(int code)
{
    return code == -ETIMEDOUT ? phrase("hangs") : phrase("fails (%s)", strerror(-code));
}

const char *trouble_advice(int code, const char *for_a_hang)
{
    switch (-code) {
    case ETIMEDOUT:
        return for_a_hang;
    case EMFILE:
        return "Raise ibhealthd's limit: LimitNOFILE in its unit, or ulimit -n.";
    case ENFILE:
    case ENOMEM:
        return "Find what uses up this node's memory or its file handles (fs.file-max).";
    default:
        return "Check that ibhealthd may read /sys/class/infiniband.";
    }
}
