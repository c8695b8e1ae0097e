/* arena.c: hands out pieces of a chain of blocks, each twice the size of the one before, up to a limit. */
#include "util/arena.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	FIRST_BLOCK_BYTES = 1024,
	LARGEST_BLOCK_BYTES = 64 * 1024
};

struct arena_block {
	struct arena_block *older;
	size_t size;
	size_t used;
	alignas(max_align_t) char bytes[];
};

static void *take(struct arena *arena, size_t size, size_t alignment)
{
	struct arena_block *block = arena->newest;
	size_t start = block ? (block->used + alignment - 1) & ~(alignment - 1) : 0;

	if (size > SIZE_MAX / 4)
		memory_exhausted();
	if (!block || start + size > block->size) {
		size_t block_size = block ? block->size * 2 : FIRST_BLOCK_BYTES;
		if (block_size > LARGEST_BLOCK_BYTES)
			block_size = LARGEST_BLOCK_BYTES;
		if (block_size < size)
			block_size = size;

		block = memory_resize(NULL, 1, sizeof(*block) + block_size);
		*block = (struct arena_block){ .older = arena->newest, .size = block_size };
		arena->newest = block;
		start = 0;
	}
	block->used = start + size;
	return block->bytes + start;
}

void *arena_alloc(struct arena *arena, size_t count, size_t item_size)
{
	size_t size;
	if (__builtin_mul_overflow(count, item_size, &size))
		memory_exhausted();
	return memset(take(arena, size, alignof(max_align_t)), 0, size);
}

void *arena_copy(struct arena *arena, const void *items, size_t count, size_t item_size)
{
	void *copy = arena_alloc(arena, count, item_size);
	return count ? memcpy(copy, items, count * item_size) : copy;
}

char *arena_strndup(struct arena *arena, const char *text, size_t length)
{
	char *copy = take(arena, length + 1, 1);
	memcpy(copy, text, length);
	copy[length] = '\0';
	return copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
	return arena_strndup(arena, text, strlen(text));
}

char *arena_vprintf(struct arena *arena, const char *format, va_list arguments)
{
	char *text;
	int length = vasprintf(&text, format, arguments);
	if (length < 0)
		memory_exhausted();

	char *copy = arena_strndup(arena, text, length);
	free(text);
	return copy;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	char *text = arena_vprintf(arena, format, arguments);
	va_end(arguments);
	return text;
}

void words_add(string_list *words, struct arena *arena, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	string_list_add(words, arena_vprintf(arena, format, arguments));
	va_end(arguments);
}

void arena_keep(struct arena *arena, const char **text)
{
	if (*text)
		*text = arena_strdup(arena, *text);
}

void arena_adopt(struct arena *arena, struct arena *other)
{
	struct arena_block **oldest = &other->newest;
	while (*oldest)
		oldest = &(*oldest)->older;
	*oldest = arena->newest;
	*arena = *other;
	other->newest = NULL;
}

void arena_free(struct arena *arena)
{
	while (arena->newest) {
		struct arena_block *older = arena->newest->older;
		free(arena->newest);
		arena->newest = older;
	}
}

char *arena_replace(struct arena *arena, const char *text, const char *old, const char *another)
{
	size_t count = 0, old_size = strlen(old);
	for (const char *at = text; *old && (at = strstr(at, old)); at += old_size)
		count++;

	char *copy = arena_alloc(arena, strlen(text) + count * strlen(another) + 1, 1), *end = copy;
	for (const char *at; count-- > 0 && (at = strstr(text, old)); text = at + old_size)
		end = stpcpy(mempcpy(end, text, at - text), another);
	stpcpy(end, text);
	return copy;
}
