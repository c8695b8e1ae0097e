/* arena.h: many small allocations that are freed together. It suits strings and records that live as long as
 * one result, which then needs no list of what to free. A zeroed arena is empty. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#include "util/array.h"

struct arena {
	struct arena_block *newest;
};

#define AUTO_ARENA __attribute__((cleanup(arena_free)))

/* Zeroed memory for count items, aligned for any type. */
void *arena_alloc(struct arena *arena, size_t count, size_t item_size);
void *arena_copy(struct arena *arena, const void *items, size_t count, size_t item_size);

char *arena_strdup(struct arena *arena, const char *text);

/* Copies exactly length bytes, and adds a NUL. */
char *arena_strndup(struct arena *arena, const char *text, size_t length);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2);
char *arena_vprintf(struct arena *arena, const char *format, va_list arguments)
	__attribute__((format(printf, 2, 0)));

/* A copy of text with another text in place of each occurrence of old. An empty old occurs nowhere. */
char *arena_replace(struct arena *arena, const char *text, const char *old, const char *another);

/* Adds a formatted word, which lives in the arena, to a list. */
void words_add(string_list *words, struct arena *arena, const char *format, ...) PRINTF_LIKE(3);

/* Replaces *text with a copy in the arena; NULL stays NULL. */
void arena_keep(struct arena *arena, const char **text);

/* Takes over all that another arena holds, and leaves that one empty. */
void arena_adopt(struct arena *arena, struct arena *other);

/* Frees everything; the arena can be used again. */
void arena_free(struct arena *arena);
