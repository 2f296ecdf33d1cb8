#include "lib/base/fair_queue.h"

void fair_queue_add(FairQueue *queue, uint32_t owner, void *item)
{
    FairEntry added = {item, owner, queue->round + 1};

    FOR_EACH(entry, queue->entries, queue->count)
        if (entry->owner == owner)
            added.round = entry->round + 1;

    FairEntry *place = APPEND(queue->entries, queue->count);

    for (; place > queue->entries && place[-1].round > added.round; place--)
        *place = place[-1];
    *place = added;
}

void *fair_queue_take(FairQueue *queue)
{
    if (queue->count == 0)
        return NULL;

    FairEntry first = queue->entries[0];

    REMOVE_AT(queue->entries, queue->count, 0);
    queue->round = first.round;
    return first.item;
}

bool fair_queue_remove(FairQueue *queue, const void *item)
{
    for (size_t i = 0; i < queue->count; i++) {
        if (queue->entries[i].item == item) {
            REMOVE_AT(queue->entries, queue->count, i);
            return true;
        }
    }
    return false;
}

void fair_queue_clear(FairQueue *queue)
{
    free(queue->entries);
    *queue = (FairQueue){0};
}
