/* A queue in which owners take turns, however many items each has waiting. */
#pragma once

#include "lib/base/basics.h"

typedef struct FairEntry {
    void *item; /* borrowed */
    uint32_t owner;
    uint64_t round;
} FairEntry;

/* Start from {0}. */
typedef struct FairQueue {
    FairEntry *entries; /* by round, then by arrival */
    size_t count;
    uint64_t round; /* of the item that was taken last */
} FairQueue;

/* The item joins the first round to come in which its owner has none. */
void fair_queue_add(FairQueue *queue, uint32_t owner, void *item);

void *fair_queue_take(FairQueue *queue);                    /* NULL if it is empty */
bool fair_queue_remove(FairQueue *queue, const void *item); /* false if it wasn't there */
void fair_queue_clear(FairQueue *queue);
