/* Changing bytes mostly breaks the JSON. This swaps its values for odd ones, to reach renderers. */
#include "lib/base/json.h"
#include "tests/fuzz/client/views.h"
#include "tests/fuzz/fuzz.h"

/* Weak, because the program that only replays seeds has no libFuzzer. */
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t size_max) __attribute__((weak));
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t size_max, unsigned seed);

static json_object *odd_value(unsigned *seed)
{
    static const char *const values[] = {
        "null",
        "true",
        "0",
        "-1",
        "1e308",
        "-1e308",
        "1e-300",
        "NaN",
        "Infinity",
        "[]",
        "[null]",
        "{}",
        "9223372036854775807",
        "-9223372036854775808",
        "18446744073709551615",
        "\"\"",
        "\"\\u001b[2J\\n\\u009b\\u202e%n\"",
        "\"\\u4ea4\\u6362. \\u0301\"",
        "\"0001-01-01T00:00:00Z\"",
        "\"9999-12-31T23:59:59Z\"",
    };

    return json_tokener_parse(values[(size_t)rand_r(seed) % ELEMENTS(values)]);
}

static bool one_in(int count, unsigned *seed)
{
    return rand_r(seed) % count == 0;
}

static void mutate(json_object *parent, unsigned *seed)
{
    if (json_length(parent) > 0 && one_in(10, seed))
        json_add(parent, NULL, json_tokener_parse(json_text(json_item(parent, 0))));
    JSON_FOR_EACH(item, parent)
        mutate(item, seed);
    if (!json_object_at(parent, NULL))
        return;
    json_object_object_foreach(parent, name, value) {
        if (one_in(30, seed))
            json_add(parent, name, odd_value(seed));
        else
            mutate(value, seed);
    }
}

static size_t mutate_document(uint8_t *data, size_t size, size_t size_max, unsigned *seed)
{
    AUTO_FREE char *text = fuzz_text(data, size);
    AUTO_JSON json_object *document = json_tokener_parse(text);

    if (!document || one_in(4, seed))
        return LLVMFuzzerMutate(data, size, size_max);
    mutate(document, seed);

    const char *mutated = json_text(document);

    size = MIN(strlen(mutated), size_max);
    memcpy(data, mutated, size);
    return size;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t size_max, unsigned seed)
{
    bool has_view = size > 0 && names_view(data[0]);

    if (size_max < 2)
        return size;
    if (!has_view) {
        size = MIN(size + 1, size_max);
        memmove(data + 1, data, size - 1);
    }
    if (has_view && !one_in(8, &seed))
        return 1 + mutate_document(data + 1, MIN(size, size_max) - 1, size_max - 1, &seed);
    data[0] = (uint8_t)(FIRST_VIEW + (size_t)rand_r(&seed) % ELEMENTS(views));
    return MIN(size, size_max);
}
