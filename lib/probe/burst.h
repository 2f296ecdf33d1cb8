/*
 * One burst of probes to one peer, as a state machine: a packet to wake the responder, the timed
 * ones, then one of full MTU. Only burst_new() and burst_result() allocate.
 */
#pragma once

#include "lib/probe/packet.h"
#include "lib/probe/stats.h"

typedef int64_t Nsec;

enum {
    NSEC_PER_USEC = 1000,
    BURST_COUNT_MAX = 10000,
};

typedef struct BurstPlan {
    unsigned count;  /* of timed packets */
    Usec time_limit; /* after which the rest of them are left out */
} BurstPlan;

typedef enum BurstStep {
    BURST_WAIT, /* for a reply, or until burst_deadline() */
    BURST_SEND,
    BURST_SEND_FULL_MTU,
    BURST_DONE,
} BurstStep;

typedef struct BurstResult {
    unsigned sent, answered; /* small packets */
    bool full_mtu_passed;
    Latency latency; /* half the round trip */
    double wire_us;  /* the median without any time that either end spent waiting for a CPU */
    double wake_us;  /* what the first round trip took beyond the fastest */
} BurstResult;

/* For a burst that could not even be sent. */
extern const BurstResult burst_unanswered;

typedef struct Burst Burst;

Burst *burst_new(BurstPlan plan);
void burst_free(Burst *burst);

/* On a step that sends, sets the packet's kind and sequence, and takes `now` as its departure. */
BurstStep burst_step(Burst *burst, Nsec now, Packet *packet);
Nsec burst_deadline(const Burst *burst);

/*
 * `unseen` is how long the reply may have been there before we looked. -EALREADY for a duplicate,
 * -EBADMSG if no such probe was sent.
 */
int burst_receive(Burst *burst, const Packet *reply, Nsec now, Nsec unseen);

BurstResult burst_result(const Burst *burst);

/* Adds the fields that the result of ping shares with the items of "peers". */
void burst_describe(const BurstResult *result, unsigned mtu, json_object *item);
