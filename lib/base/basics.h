/* Scope-based clean-up, allocation and growable arrays. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#define ELEMENTS(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF(format_index, first) __attribute__((format(printf, format_index, first)))
#define BIT(n) (UINT64_C(1) << (n))

/* Visits `count` elements through the pointer `item`. An empty array may be NULL. */
#define FOR_EACH(item, array, count) \
    for (__typeof__((array)[0]) *item = (array); item && item < (array) + (count); item++)

/* CLEANUP(f) calls f(&variable) when the variable leaves its scope. */
#define CLEANUP(function) __attribute__((cleanup(function)))
#define AUTO_FREE CLEANUP(free_indirect)
#define AUTO_CLOSE CLEANUP(close_fd)

/* Defines destructor##p, for use with CLEANUP() on a pointer. */
#define DEFINE_CLEANUP(type, destructor)             \
    static inline void destructor##p(type *variable) \
    {                                                \
        if (*variable)                               \
            destructor(*variable);                   \
    }

/* Moves a pointer out of a variable that has a CLEANUP(). */
#define TAKE(pointer)                          \
    ({                                         \
        __typeof__(pointer) taken = (pointer); \
        (pointer) = NULL;                      \
        taken;                                 \
    })

static inline void free_indirect(void *pointer_variable)
{
    free(*(void **)pointer_variable);
}

DEFINE_CLEANUP(FILE *, fclose)

/* Closes *fd unless it is negative, and sets it to -1. */
void close_fd(int *fd);

/*
 * Every input is bounded, so running out of memory is no condition to recover from: these end the
 * program with a message instead of returning NULL.
 */
void *must_have(void *allocated) __attribute__((returns_nonnull));
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull, malloc));
char *xstrdup(const char *text); /* NULL gives NULL */
char *xasprintf(const char *format, ...) PRINTF(1, 2) __attribute__((returns_nonnull, malloc));
char *xvasprintf(const char *format, va_list arguments) PRINTF(1, 0)
    __attribute__((returns_nonnull, malloc));

/* In a variadic function: what its format and arguments come to. The caller frees it. */
#define FORMATTED(format)                                \
    ({                                                   \
        va_list arguments;                               \
        va_start(arguments, format);                     \
        char *formatted = xvasprintf(format, arguments); \
        va_end(arguments);                               \
        formatted;                                       \
    })

#define NEW(type) ((type *)xcalloc(1, sizeof(type)))

/* Adds one zeroed element to a heap array and points to it. Earlier elements may move. */
#define APPEND(array, count) \
    ((array) = array_make_room((array), (count), sizeof(*(array))), &(array)[(count)++])

/* Removes one element, keeping the order of the rest. */
#define REMOVE_AT(array, count, index) \
    array_close_gap((array), (count)--, sizeof(*(array)), (index))

/* qsort() for an array that may be NULL. */
#define SORT(array, count, compare) \
    ((count) > 1 ? qsort((array), (count), sizeof((array)[0]), (compare)) : (void)0)

/* The capacity is implied by the count, so APPEND() only suits arrays that it built itself. */
void *array_make_room(void *array, size_t count, size_t size) __attribute__((returns_nonnull));
void array_close_gap(void *array, size_t count, size_t size, size_t index);
