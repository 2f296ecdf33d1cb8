/*
 * How inih treats long lines, long headings, indentation, comments and empty sections is fixed when
 * it is built, and differs between distributions. So it is shown only the names in each line, while
 * the rest, which may be a megabyte of host names, waits here for its handler.
 */
#include "daemon/config/syntax.h"

#include <errno.h>
#include <ini.h>

#include "lib/base/text.h"

#define NO_BREAK_SPACE "\xc2\xa0"

enum {
    NAME_LENGTH_MAX = 48 /* inih keeps 49 bytes of a section's name */
};

typedef struct Parser {
    const char *next;   /* the text still to read */
    unsigned next_line; /* and its line number */
    Buffer statement;   /* the current one, with its continuation lines */
    unsigned line;      /* where it starts */
    char *held_back;    /* the part of it that inih doesn't see */
    bool is_heading;
    bool needs_key; /* inih reports a section only along with a key, so it gets a nameless one */
    bool reported;  /* inih understood the statement */
    StatementHandler handler;
    void *userdata;
    int result;
    Error *error;
} Parser;

/* A quotation mark inside a word, as in "bob's", or one without a partner, quotes nothing. */
static char *skip_quoted(const char *line, char *mark)
{
    if (mark > line && !strchr(" \t=,:[", mark[-1]))
        return mark;
    for (char *next = mark + 1; *next; next++) {
        if (*next == *mark)
            return next;
        if (*mark == '"' && next[0] == '\\' && next[1])
            next++;
    }
    return mark;
}

static void remove_comment(char *line)
{
    for (char *next = line; *next; next++) {
        /* Text pasted from a web page has these for spaces. */
        if (text_starts_with(next, NO_BREAK_SPACE))
            memset(next, ' ', strlen(NO_BREAK_SPACE));
        if (strchr("#;", *next) && (next == line || strchr(" \t", next[-1]))) {
            *next = '\0';
            return;
        }
        if (strchr("\"'", *next))
            next = skip_quoted(line, next);
    }
}

/* The next line that says something, trimmed and without its comment; NULL at the end. */
static char *take_line(Parser *parser)
{
    while (*parser->next) {
        /* Files that were joined with cat have a mark in the middle. */
        parser->next = text_after_bom(parser->next);

        size_t length = strcspn(parser->next, "\r\n");
        AUTO_FREE char *line = must_have(strndup(parser->next, length));

        parser->next += length;
        parser->next += *parser->next == '\r';
        parser->next += *parser->next == '\n';
        parser->next_line++;
        remove_comment(line);

        const char *content = text_trim(line);
        if (*content)
            return xstrdup(content);
    }
    return NULL;
}

static bool starts_statement(const char *line)
{
    bool has_ipv6_address = strchr(line, ':') != strrchr(line, ':');

    return strchr(line, '=') || (line[0] == '[' && !has_ipv6_address);
}

/* A line goes on after a backslash, and after a comma if no key or heading follows. */
static bool join_next_line(Parser *parser)
{
    Parser ahead = *parser;
    char *last = &parser->statement.data[parser->statement.length - 1];

    if (*last != '\\' && *last != ',')
        return false;

    AUTO_FREE char *line = take_line(&ahead);

    if (!line || (*last == ',' && starts_statement(line)))
        return false;
    if (*last == '\\')
        parser->statement.length--;
    /* To inih, a leading space would continue the previous key. */
    buffer_add(&parser->statement, "%s%s", parser->statement.length > 0 ? " " : "", line);
    parser->next = ahead.next;
    parser->next_line = ahead.next_line;
    return true;
}

static bool take_statement(Parser *parser)
{
    AUTO_FREE char *line = take_line(parser);

    if (!line)
        return false;
    parser->line = parser->next_line - 1;
    parser->statement.length = 0;
    buffer_add_bytes(&parser->statement, line, strlen(line));
    while (join_next_line(parser))
        continue;
    return true;
}

static int show_heading(Parser *parser, char *shown, size_t size)
{
    char *last = &parser->statement.data[parser->statement.length - 1];

    if (*last != ']')
        return error_set(parser->error, EINVAL,
                         "a section heading must end with \"]\" and stand alone on its line");
    *last = '\0';

    char *name = text_trim(parser->statement.data + 1);
    size_t length = strcspn(name, " \t");

    if (length > NAME_LENGTH_MAX || memchr(name, ']', length))
        return error_set(parser->error, EINVAL, "unknown section [%.60s]", name);
    text_format(shown, size, "[%.*s]", (int)length, name);
    parser->held_back = name + length;
    return 0;
}

/* The line is not repeated in the message: it may be a mistaken try at setting the M_Key. */
static int refuse_line(Parser *parser)
{
    return error_set(parser->error, EINVAL,
                     "expected \"key = value\", \"[section]\" or a comment that starts with #. "
                     "To continue a list here, end the line before with a comma");
}

static int show_key(Parser *parser, char *shown, size_t size)
{
    char *text = parser->statement.data;
    size_t length = strcspn(text, "=:");

    if (!text[length])
        return refuse_line(parser);
    parser->held_back = text + length + 1;
    text[length] = '\0';
    if (!*text_trim(text) || strlen(text) > NAME_LENGTH_MAX)
        return refuse_line(parser);
    text_format(shown, size, "%s=", text);
    return 0;
}

static char *feed_inih(char *shown, int size, void *userdata)
{
    Parser *parser = userdata;

    if (parser->needs_key) {
        parser->needs_key = false;
        text_format(shown, (size_t)size, "=");
        return shown;
    }
    if (!parser->reported)
        parser->result = refuse_line(parser);
    if (parser->result < 0 || !take_statement(parser))
        return NULL;
    parser->reported = false;
    parser->needs_key = parser->is_heading = parser->statement.data[0] == '[';
    parser->result = (parser->is_heading ? show_heading : show_key)(parser, shown, (size_t)size);
    return parser->result < 0 ? NULL : shown;
}

static int on_key(void *userdata, const char *section, const char *key, const char *value)
{
    Parser *parser = userdata;
    Statement statement = {.line = parser->line,
                           .section = section,
                           .key = parser->is_heading ? NULL : key,
                           .value = text_trim(parser->held_back)};

    if (!parser->reported)
        parser->result = parser->handler(parser->userdata, &statement, parser->error);
    parser->reported = true;
    return parser->result >= 0;
}

static int check_encoding(const char *path, const char *text, size_t length, Error *error)
{
    size_t readable = strlen(text);
    bool has_mark = text_starts_with(text, "\xff\xfe") || text_starts_with(text, "\xfe\xff");
    unsigned line = 1;

    if (has_mark || (length >= 4 && readable < 2 && !text[readable + 2] && text[!readable]))
        return error_set(error, EILSEQ, "%s: the file is UTF-16 or UTF-32; save it as UTF-8", path);
    if (readable == length)
        return 0;
    for (size_t i = 0; i < readable; i++)
        line += text[i] == '\n';
    return error_set(error, EILSEQ, "%s:%u: a NUL byte: the file is damaged, or is not text", path,
                     line);
}

int syntax_parse(const char *path, const char *text, size_t length, StatementHandler handler,
                 void *userdata, Error *error)
{
    Parser parser = {.next = text,
                     .next_line = 1,
                     .reported = true,
                     .handler = handler,
                     .userdata = userdata,
                     .error = error};
    int r = check_encoding(path, text, length, error);

    if (r < 0)
        return r;
    if (ini_parse_stream(feed_inih, &parser, on_key, &parser) != 0 && parser.result >= 0)
        parser.result = refuse_line(&parser);
    buffer_clear(&parser.statement);
    if (parser.result < 0)
        error_prefix(error, "%s:%u", path, parser.line);
    return parser.result;
}
