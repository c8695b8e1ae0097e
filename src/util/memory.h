/* memory.h: allocation that never fails. When memory runs out, perfward says so and ends with status 125, so
 * callers need no error path for it. The arenas, arrays and text functions of this room all build on this.
 *
 * A command that perfward wraps must not notice, so its starter sets a last act that sees it through. */
#pragma once

#include <stddef.h>

/* Performs the last act, if one is set, then reports the lack of memory and exits. */
_Noreturn void memory_exhausted(void);

/* Yields a pointer that another library has allocated, and does not return if that is NULL. */
#define MEMORY_CHECK(pointer) ((pointer) ?: (memory_exhausted(), NULL))

/* Gives zeroed memory for count items, for free(). */
__attribute__((malloc, returns_nonnull)) void *memory_alloc(size_t count, size_t item_size);

/* Resizes a block, which may be NULL, as reallocarray() does. count must be over zero. */
__attribute__((returns_nonnull)) void *memory_resize(void *block, size_t count, size_t item_size);

/* Something that must be finished before perfward may exit for lack of memory. It may itself exit. */
struct last_act {
	void (*perform)(void *context);
	void *context;
};

/* Sets the last act of this process, and returns the one before, which the caller puts back when it is done.
 * A forked child does not perform its parent's. */
struct last_act memory_set_last_act(struct last_act act);
