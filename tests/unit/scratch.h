/* A temporary folder. It is in memory where possible, because a store syncs at each commit. */
#pragma once

#include <ftw.h>
#include <unistd.h>

#include "lib/base/text.h"

/* The caller frees the name. */
static inline char *scratch_new(void)
{
    char *folder = xasprintf("%s/ibh-XXXXXX", access("/dev/shm", W_OK) == 0 ? "/dev/shm" : "/tmp");

    return must_have(mkdtemp(folder));
}

static inline int scratch_remove_entry(const char *name, const struct stat *status, int kind,
                                       struct FTW *place)
{
    return remove(name);
}

static inline int scratch_remove(const char *folder)
{
    return nftw(folder, scratch_remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}
