/*
 * Preloaded, it shows TSan an ordering that libibverbs already has.
 *
 * Whoever drops the last reference to a removed device frees it (ibverbs_device_put). The count is
 * atomic, but TSan sees no atomics in an uninstrumented library, so it takes that free() for a race
 * with the other threads' earlier reads. Here, the calls that can drop the last reference share a
 * mutex. A suppression would also hide real races with ibv_close_device().
 */
#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <pthread.h>

#define REAL(function) ((__typeof__(&(function)))dlvsym(RTLD_NEXT, #function, "IBVERBS_1.1"))

static pthread_mutex_t references = PTHREAD_MUTEX_INITIALIZER;

struct ibv_device **ibv_get_device_list(int *num_devices)
{
    pthread_mutex_lock(&references);
    struct ibv_device **list = REAL(ibv_get_device_list)(num_devices);
    pthread_mutex_unlock(&references);
    return list;
}

void ibv_free_device_list(struct ibv_device **list)
{
    pthread_mutex_lock(&references);
    REAL(ibv_free_device_list)(list);
    pthread_mutex_unlock(&references);
}

int ibv_close_device(struct ibv_context *context)
{
    pthread_mutex_lock(&references);
    int result = REAL(ibv_close_device)(context);
    pthread_mutex_unlock(&references);
    return result;
}
