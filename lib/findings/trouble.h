/* Words for why sysfs or /proc can't be read, from a negative errno. -ETIMEDOUT is a hang. */
#pragma once

#include "lib/base/text.h"

/* "hangs", or "fails (Too many open files)". */
Phrase trouble_text(int code);
const char *trouble_advice(int code, const char *for_a_hang);
