/* keyset.h: numbers distinct keys 0, 1, 2… in the order in which they arrive. It serves as a set, as a pool
 * of shared strings and, with an array that has the same indexes, as a map. A zeroed set is empty. */
#pragma once

#include <stdint.h>

#include "util/arena.h"
#include "util/array.h"

struct keyset_key {
	const char *bytes; /* the set's own copy, followed by a NUL */
	uint32_t size;
	uint32_t hash;
};

struct keyset {
	ARRAY(struct keyset_key) keys; /* by index */
	uint32_t *slots;
	size_t n_slots;
	struct arena arena;
};

#define AUTO_KEYSET __attribute__((cleanup(keyset_free)))

/* Returns whether the key is new. ret_index may be NULL. */
bool keyset_add_bytes(struct keyset *set, const void *key, size_t size, size_t *ret_index);
bool keyset_add(struct keyset *set, const char *key, size_t *ret_index);

/* Returns whether the key is there. ret_index may be NULL. */
bool keyset_find_bytes(const struct keyset *set, const void *key, size_t size, size_t *ret_index);
bool keyset_find(const struct keyset *set, const char *key, size_t *ret_index);

/* Replaces *text with the set's copy of it, adding it if need be; NULL stays NULL. */
void keyset_share(struct keyset *set, const char **text);

void keyset_free(struct keyset *set);
