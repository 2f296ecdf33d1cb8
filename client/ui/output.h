/*
 * Text for people. Whatever is printed here is sanitized, newlines included, so a document's text
 * can be passed as it is. Output goes to stdout, and its column is tracked.
 */
#pragma once

#include <stdarg.h>

#include "lib/base/text.h"

typedef enum Style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_DIM,
    STYLE_GOOD,
    STYLE_INFO,
    STYLE_WARNING,
    STYLE_UNKNOWN,
    STYLE_CRITICAL,
    STYLE_COMMAND,
} Style;

/* Reads the locale, NO_COLOR, TERM, COLUMNS and the terminal's size. Call again after a resize. */
void ui_open(void);

/* Sends the output elsewhere, and returns where it went before. */
FILE *ui_redirect(FILE *stream);

/* Only a terminal, or COLUMNS, makes lines wrap, so that grep finds a whole sentence in a pipe. */
void ui_always_wrap(void);
bool ui_wraps(void);
size_t ui_width(void); /* 80 when unknown */
size_t ui_column(void);

/* The first in a UTF-8 locale, else the second: ui_glyph("\u00b5s", "us"). */
const char *ui_glyph(const char *unicode, const char *ascii);

void ui_print(Style style, const char *format, ...) PRINTF(2, 3);
void ui_line(Style style, const char *format, ...) PRINTF(2, 3); /* ends the line; never wraps */
void ui_newline(void);
void ui_pad_to(size_t column);

/*
 * Fills words in from the current column. Further lines start at `indent`.
 * ui_wrap() ends the line, ui_flow() doesn't.
 */
void ui_wrap(size_t indent, Style style, const char *format, ...) PRINTF(3, 4);
void ui_flow(size_t indent, Style style, const char *format, ...) PRINTF(3, 4);

/* A whole paragraph at `indent`. */
void ui_paragraph(size_t indent, Style style, const char *format, ...) PRINTF(3, 4);

/* "  Label    text", with the text wrapped at `column`. Indent the label with spaces. */
void ui_field(const char *label, size_t column, const char *format, ...) PRINTF(3, 4);

/* A line on stderr that each call overwrites, shown only on a terminal. */
void ui_progress(const char *format, ...) PRINTF(1, 2);
void ui_progress_end(void);

/* Takes over the text, and sanitizes it for this locale. The caller frees the result. */
char *ui_printable(char *text);

/* The columns that text takes, and the number of its bytes that fit in `width` columns. */
size_t text_width(const char *text);
size_t text_fit(const char *text, size_t width);
