#include "client/ui/output.h"

#include <langinfo.h>
#include <locale.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#include "lib/base/parse.h"

enum {
    DEFAULT_WIDTH = 80,
    PROSE_WIDTH_MAX = 100, /* longer lines are hard to read */
};

static struct {
    FILE *stream;
    bool unicode, colour, wraps, progress_shown;
    size_t width, column;
} ui = {.width = DEFAULT_WIDTH};

static FILE *stream(void)
{
    return ui.stream ?: stdout;
}

static bool is_capable_terminal(int fd)
{
    return isatty(fd) && !text_equal(getenv("TERM"), "dumb");
}

/* 0 when unknown. */
static unsigned terminal_width(int fd)
{
    struct winsize size;

    return ioctl(fd, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

void ui_open(void)
{
    unsigned width = terminal_width(STDOUT_FILENO);

    if (width == 0)
        parse_unsigned(getenv("COLUMNS") ?: "", 1, 10000, &width);
    setlocale(LC_CTYPE, "");
    ui.unicode = text_equal(nl_langinfo(CODESET), "UTF-8");
    ui.colour = is_capable_terminal(STDOUT_FILENO) && text_empty(getenv("NO_COLOR"));
    ui.wraps = width > 0 || isatty(STDOUT_FILENO);
    ui.width = width ?: DEFAULT_WIDTH;
}

FILE *ui_redirect(FILE *to)
{
    FILE *before = stream();

    ui.stream = to;
    ui.column = 0;
    return before;
}

void ui_always_wrap(void)
{
    ui.wraps = true;
}

bool ui_wraps(void)
{
    return ui.wraps;
}

size_t ui_width(void)
{
    return ui.width;
}

size_t ui_column(void)
{
    return ui.column;
}

const char *ui_glyph(const char *unicode, const char *ascii)
{
    return ui.unicode ? unicode : ascii;
}

static char *to_ascii(const char *text)
{
    static const char micro[] = "\u00b5";
    Buffer ascii = {0};

    for (const char *next = text; *next; next++) {
        if (text_starts_with(next, micro)) {
            buffer_add_bytes(&ascii, "u", 1);
            next += strlen(micro) - 1;
        } else if (*next & 0x80) {
            buffer_add(&ascii, "\\x%02x", (uint8_t)*next);
        } else {
            buffer_add_bytes(&ascii, next, 1);
        }
    }
    return buffer_take(&ascii);
}

char *ui_printable(char *text)
{
    AUTO_FREE char *raw = text;
    AUTO_FREE char *clean = text_sanitize(raw);

    return ui.unicode ? TAKE(clean) : to_ascii(clean);
}

/* Walks over at most `length` bytes and `limit` columns, and returns the bytes. */
static size_t measure(const char *text, size_t length, size_t limit, size_t *ret_width)
{
    size_t offset = 0, width = 0;

    while (offset < length) {
        size_t bytes = 1, columns = 1;
        wchar_t character;

        if (text[offset] & 0x80) {
            bytes = mbrtowc(&character, text + offset, length - offset, &(mbstate_t){0});
            if (bytes > length - offset)
                bytes = 1;
            else if (wcwidth(character) >= 0)
                columns = (size_t)wcwidth(character);
        }
        if (width + columns > limit)
            break;
        width += columns;
        offset += bytes;
    }
    *ret_width = width;
    return offset;
}

static size_t width_of(const char *text, size_t length)
{
    size_t width;

    measure(text, length, SIZE_MAX, &width);
    return width;
}

size_t text_width(const char *text)
{
    return width_of(text, strlen(text));
}

size_t text_fit(const char *text, size_t width)
{
    return measure(text, strlen(text), width, &width);
}

static void put(Style style, const char *text, size_t length)
{
    static const char *const codes[] = {
        [STYLE_BOLD] = "1",        [STYLE_DIM] = "2",        [STYLE_GOOD] = "32",
        [STYLE_INFO] = "36",       [STYLE_WARNING] = "1;33", [STYLE_UNKNOWN] = "1;35",
        [STYLE_CRITICAL] = "1;31", [STYLE_COMMAND] = "36",
    };
    bool coloured = ui.colour && codes[style] && length > 0;

    if (coloured)
        fprintf(stream(), "\033[%sm", codes[style]);
    fwrite(text, 1, length, stream());
    if (coloured)
        fputs("\033[0m", stream());
    ui.column += width_of(text, length);
}

void ui_newline(void)
{
    fputc('\n', stream());
    ui.column = 0;
}

void ui_pad_to(size_t column)
{
    for (; ui.column < column; ui.column++)
        fputc(' ', stream());
}

void ui_print(Style style, const char *format, ...)
{
    AUTO_FREE char *text = ui_printable(FORMATTED(format));

    put(style, text, strlen(text));
}

void ui_line(Style style, const char *format, ...)
{
    AUTO_FREE char *text = ui_printable(FORMATTED(format));

    put(style, text, strlen(text));
    ui_newline();
}

/* The spaces before the next word, and that word. A number stays with its unit. */
static size_t word_length(const char *text)
{
    size_t length = strspn(text, " ");

    length += strcspn(text + length, " ");
    if (text_starts_with(text + length, " Gb/s"))
        length += 1 + strcspn(text + length + 1, " ");
    return length;
}

static void flow(size_t indent, Style style, const char *text)
{
    size_t limit = ui.wraps ? MIN(ui.width, PROSE_WIDTH_MAX) : SIZE_MAX;
    size_t column = ui.column, taken = 0;

    while (text[taken]) {
        size_t length = word_length(text + taken), width = width_of(text + taken, length);

        if (column + width <= limit || column <= indent) {
            column += width;
            taken += length;
            continue;
        }
        put(style, text, taken);
        ui_newline();
        ui_pad_to(indent);
        text += taken + strspn(text + taken, " ");
        column = indent;
        taken = 0;
    }
    put(style, text, taken);
}

void ui_flow(size_t indent, Style style, const char *format, ...)
{
    AUTO_FREE char *text = ui_printable(FORMATTED(format));

    flow(indent, style, text);
}

void ui_wrap(size_t indent, Style style, const char *format, ...)
{
    AUTO_FREE char *text = ui_printable(FORMATTED(format));

    flow(indent, style, text);
    ui_newline();
}

void ui_paragraph(size_t indent, Style style, const char *format, ...)
{
    AUTO_FREE char *text = ui_printable(FORMATTED(format));

    ui_pad_to(indent);
    flow(indent, style, text);
    ui_newline();
}

void ui_field(const char *label, size_t column, const char *format, ...)
{
    AUTO_FREE char *text = ui_printable(FORMATTED(format));

    ui_print(STYLE_DIM, "%s", label);
    ui_pad_to(MAX(column, ui.column + 1));
    flow(column, STYLE_PLAIN, text);
    ui_newline();
}

void ui_progress(const char *format, ...)
{
    if (!is_capable_terminal(STDERR_FILENO))
        return;

    AUTO_FREE char *text = ui_printable(FORMATTED(format));
    size_t width = terminal_width(STDERR_FILENO) ?: DEFAULT_WIDTH;

    fflush(stdout);
    fprintf(stderr, "\r%.*s\033[K", (int)text_fit(text, width - 1), text);
    ui.progress_shown = true;
}

void ui_progress_end(void)
{
    if (ui.progress_shown)
        fputs("\r\033[K", stderr);
    ui.progress_shown = false;
}
