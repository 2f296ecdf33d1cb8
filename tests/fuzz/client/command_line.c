/* Any words, separated by NULs. They follow --help, so they are read but no command runs. */
#include "client/commands.h"
#include "client/ui/ui.h"
#include "tests/fuzz/fuzz.h"

enum {
    WORDS_MAX = 16
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = fuzz_text(data, size);
    const char *words[WORDS_MAX + 1] = {"ibhealthctl", "--help"};
    int count = 2;

    for (size_t at = 0; at < size && count < WORDS_MAX; at += strlen(text + at) + 1)
        words[count++] = text + at;

    int status = run_command_line(count, (char **)words);

    FUZZ_CHECK(status == 0 || status == EXIT_UNKNOWN);
    return 0;
}
