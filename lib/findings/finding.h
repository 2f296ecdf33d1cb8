/* A verdict: what is wrong, where, the evidence and the cure. */
#pragma once

#include "lib/base/error.h"
#include "lib/base/json.h"
#include "lib/findings/catalog.h"

/* Worst last. As a health, OK and INFO mean the same; as an override, OK means "off". */
typedef enum Severity {
    SEVERITY_OK,
    SEVERITY_INFO,
    SEVERITY_WARNING,
    SEVERITY_UNKNOWN,
    SEVERITY_CRITICAL,
} Severity;

const char *severity_name(Severity severity);
int severity_from_name(const char *name); /* a Severity, or -EINVAL */
const char *health_name(Severity worst);
int health_exit_code(Severity worst); /* 0 ok, 1 warning, 2 critical, 3 unknown */

/* The subject of what concerns no one port. */
#define NODE_SUBJECT "node"

/* Two findings are the same one if their id, key and variant are equal. It owns its members. */
typedef struct Finding {
    FindingId id;
    Severity severity;
    char *subject; /* "mlx5_0/1" */
    char *key;     /* the subject in a form that survives renames */
    char *variant; /* tells apart findings of one id and key; may be NULL */
    char *cause;   /* a word for programs; may be NULL */
    char *summary;
    char *advice;
    char *cost;            /* what it is likely to cost; may be NULL */
    char *command;         /* a line for the operator to run or set; may be NULL */
    json_object *evidence; /* always an object */
    Usec since_wall;       /* 0 lets the alert tracker fill it in */
} Finding;

/* Replaces one of a finding's texts: finding_set(&finding->advice, "Reseat %s.", name). */
void finding_set(char **text, const char *format, ...) PRINTF(2, 3);

Finding *finding_copy(const Finding *finding);
void finding_free(Finding *finding);

/* Whether `subject` is `name` or a part of it, as "mlx5_0/1" is of "mlx5_0". */
bool subject_belongs_to(const char *subject, const char *name);

/* Orders worst first, then by id and subject. */
int finding_compare(const Finding *a, const Finding *b);

/* The public form, without key and variant. */
json_object *finding_to_json(const Finding *finding);

/* A part of the system that the rules could not see this time. */
typedef struct BlindSpot {
    uint64_t ids;         /* bit n: FindingId n */
    char *key;            /* NULL: any */
    char *variant_prefix; /* NULL: any */
} BlindSpot;

/* The outcome of one run of some rules. Start from {0}. */
typedef struct FindingList {
    Finding **items;
    size_t count;
    BlindSpot *blind_spots;
    size_t n_blind_spots;
} FindingList;

/* Adds a finding for the caller to fill in. A NULL key means the subject. */
Finding *finding_add(FindingList *list, FindingId id, Severity severity, const char *subject,
                     const char *key);

/* Says that these findings were not looked for, so that open ones aren't taken to be over. */
void finding_list_add_blind_spot(FindingList *list, uint64_t ids, const char *key,
                                 const char *variant_prefix);
bool finding_list_is_blind_to(const FindingList *list, const Finding *finding);

void finding_list_sort(FindingList *list);
void finding_list_clear(FindingList *list);
