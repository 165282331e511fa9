/* Barriers and the mutex, and the order that they give to the cores' accesses. */
#include "cluster/cluster.h"

void ordering_release(Cluster *cluster, int core, Ordering *ordering)
{
    announce(cluster->machine, &(Event){ON_RELEASE, core, .ordering = ordering});
}

void ordering_acquire(Cluster *cluster, int core, Ordering *ordering)
{
    bool is_lock = ordering == &cluster->mutex.ordering;
    announce(cluster->machine, &(Event){ON_ACQUIRE, core, .flag = is_lock, .ordering = ordering});
}

void barrier_arrive(Cluster *cluster, Barrier *barrier, int core)
{
    cores_sleep(cluster, core, WAIT_BARRIER);
    barrier->waiting |= 1u << core;
    if (barrier->members && !(barrier->members & ~barrier->waiting)) {
        barrier->waiting &= ~barrier->members;
        cores_meet(cluster, barrier->members);
        cores_wake(cluster, barrier->members, core, cluster->barrier_latency);
    }
}

/* The critical section and the DMA calls share the mutex. Only the critical section orders accesses, because
 * code that relies on the order of its DMA calls is right by luck. */
static void enter(Cluster *cluster, int core, enum Wait purpose)
{
    cluster->mutex.holder = (Holder){core, purpose};
    if (purpose == WAIT_MUTEX)
        ordering_acquire(cluster, core, &cluster->mutex.ordering);
}

/* Returns false if the core has to sleep. It holds the mutex when it wakes. */
bool mutex_lock(Cluster *cluster, int core, enum Wait purpose)
{
    if (!cluster->mutex.holder.purpose)
        return enter(cluster, core, purpose), true;
    queue_append(&cluster->mutex.waiters, core);
    cores_sleep(cluster, core, purpose);
    return false;
}

/* As on the chip, it frees the mutex whoever holds it. */
void mutex_unlock(Cluster *cluster, int core)
{
    Mutex *mutex = &cluster->mutex;
    if (!mutex->holder.purpose || mutex->holder.core != core)
        breach(cluster->machine, core, (Breach){RULE_UNLOCK_WITHOUT_LOCK, .holder = mutex->holder}, NULL);
    if (mutex->holder.purpose == WAIT_MUTEX)
        ordering_release(cluster, core, &mutex->ordering);
    mutex->holder = (Holder){0};
    if (mutex->waiters.count) {
        int next = queue_pop(&mutex->waiters);
        enter(cluster, next, cluster->waits[next]);
        cores_wake(cluster, 1u << next, core, cluster->barrier_latency);
    }
}
