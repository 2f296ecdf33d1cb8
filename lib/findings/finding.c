#include "lib/findings/finding.h"

#include <errno.h>
#include <strings.h>

static const char *const severity_names[] = {"ok", "info", "warning", "unknown", "critical"};

const char *severity_name(Severity severity)
{
    return severity_names[severity];
}

int severity_from_name(const char *name)
{
    for (size_t i = 0; name && i < ELEMENTS(severity_names); i++)
        if (strcasecmp(name, severity_names[i]) == 0)
            return (int)i;
    return -EINVAL;
}

const char *health_name(Severity worst)
{
    return severity_name(worst == SEVERITY_INFO ? SEVERITY_OK : worst);
}

int health_exit_code(Severity worst)
{
    static const int codes[] = {
        [SEVERITY_WARNING] = 1, [SEVERITY_UNKNOWN] = 3, [SEVERITY_CRITICAL] = 2};

    return codes[worst];
}

void finding_set(char **text, const char *format, ...)
{
    char *fresh = FORMATTED(format); /* the old text may be an argument */

    free(*text);
    *text = fresh;
}

Finding *finding_copy(const Finding *finding)
{
    Finding *copy = NEW(Finding);

    *copy = (Finding){
        .id = finding->id,
        .severity = finding->severity,
        .subject = xstrdup(finding->subject),
        .key = xstrdup(finding->key),
        .variant = xstrdup(finding->variant),
        .cause = xstrdup(finding->cause),
        .summary = xstrdup(finding->summary),
        .advice = xstrdup(finding->advice),
        .cost = xstrdup(finding->cost),
        .command = xstrdup(finding->command),
        .evidence = json_object_get(finding->evidence),
        .since_wall = finding->since_wall,
    };
    return copy;
}

void finding_free(Finding *finding)
{
    if (!finding)
        return;
    free(finding->subject);
    free(finding->key);
    free(finding->variant);
    free(finding->cause);
    free(finding->summary);
    free(finding->advice);
    free(finding->cost);
    free(finding->command);
    json_object_put(finding->evidence);
    free(finding);
}

bool subject_belongs_to(const char *subject, const char *name)
{
    size_t length = strlen(name);

    return strncmp(subject, name, length) == 0 &&
           (subject[length] == '\0' || subject[length] == '/' || subject[length] == ' ');
}

int finding_compare(const Finding *a, const Finding *b)
{
    if (a->severity != b->severity)
        return (int)b->severity - (int)a->severity;
    if (a->id != b->id)
        return (int)a->id - (int)b->id;

    int order = strverscmp(a->subject, b->subject);

    return order ? order : strcmp(a->variant ? a->variant : "", b->variant ? b->variant : "");
}

json_object *finding_to_json(const Finding *finding)
{
    json_object *json = json_new_object();

    json_add_string(json, "id", finding_id_name(finding->id));
    json_add_string(json, "severity", severity_name(finding->severity));
    json_add_string(json, "subject", finding->subject);
    json_add_string(json, "cause", finding->cause);
    json_add_string(json, "since",
                    finding->since_wall ? wall_text(finding->since_wall).text : NULL);
    json_add(json, "evidence", json_object_get(finding->evidence));
    json_add_string(json, "summary", finding->summary);
    json_add_string(json, "advice", finding->advice);
    json_add_string(json, "cost", finding->cost);
    json_add_string(json, "command", finding->command);
    return json;
}

Finding *finding_add(FindingList *list, FindingId id, Severity severity, const char *subject,
                     const char *key)
{
    Finding *finding = NEW(Finding);

    finding->id = id;
    finding->severity = severity;
    finding->subject = xstrdup(subject);
    finding->key = xstrdup(key ? key : subject);
    finding->evidence = json_new_object();
    *APPEND(list->items, list->count) = finding;
    return finding;
}

void finding_list_add_blind_spot(FindingList *list, uint64_t ids, const char *key,
                                 const char *variant_prefix)
{
    *APPEND(list->blind_spots, list->n_blind_spots) =
        (BlindSpot){ids, xstrdup(key), xstrdup(variant_prefix)};
}

bool finding_list_is_blind_to(const FindingList *list, const Finding *finding)
{
    FOR_EACH(spot, list->blind_spots, list->n_blind_spots) {
        if (!(spot->ids & BIT(finding->id)) || (spot->key && !text_equal(spot->key, finding->key)))
            continue;
        if (!spot->variant_prefix ||
            (finding->variant && text_starts_with(finding->variant, spot->variant_prefix)))
            return true;
    }
    return false;
}

static int compare_items(const void *a, const void *b)
{
    return finding_compare(*(Finding *const *)a, *(Finding *const *)b);
}

void finding_list_sort(FindingList *list)
{
    SORT(list->items, list->count, compare_items);
}

void finding_list_clear(FindingList *list)
{
    FOR_EACH(item, list->items, list->count)
        finding_free(*item);
    FOR_EACH(spot, list->blind_spots, list->n_blind_spots) {
        free(spot->key);
        free(spot->variant_prefix);
    }
    free(list->items);
    free(list->blind_spots);
    *list = (FindingList){0};
}
