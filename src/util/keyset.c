/* keyset.c: a hash table with linear probing, at most half full, whose slots hold indexes into the keys. */
#include "util/keyset.h"

#include <stdlib.h>

#include "util/hash.h"

static uint32_t hash_key(const void *key, size_t size)
{
	uint64_t hash = hash_bytes(HASH_START, key, size);
	return (uint32_t)(hash ^ (hash >> 32));
}

/* The slot that holds the key's index plus one, or the empty slot where it belongs. */
static uint32_t *find_slot(const struct keyset *set, const void *key, size_t size, uint32_t hash)
{
	for (size_t at = hash;; at++) {
		uint32_t *slot = &set->slots[at & (set->n_slots - 1)];
		if (*slot == 0)
			return slot;
		const struct keyset_key *held = &set->keys.items[*slot - 1];
		if (held->hash == hash && held->size == size && memcmp(held->bytes, key, size) == 0)
			return slot;
	}
}

static void grow(struct keyset *set)
{
	size_t n_slots = set->n_slots ? set->n_slots * 2 : 16;
	uint32_t *slots = memory_alloc(n_slots, sizeof(*slots));

	free(set->slots);
	set->slots = slots;
	set->n_slots = n_slots;
	for (uint32_t i = 0; i < set->keys.count; i++) {
		const struct keyset_key *key = &set->keys.items[i];
		*find_slot(set, key->bytes, key->size, key->hash) = i + 1;
	}
}

bool keyset_add_bytes(struct keyset *set, const void *key, size_t size, size_t *ret_index)
{
	if (set->keys.count * 2 >= set->n_slots)
		grow(set);

	uint32_t hash = hash_key(key, size);
	uint32_t *slot = find_slot(set, key, size, hash);
	bool is_new = *slot == 0;
	if (is_new) {
		struct keyset_key copy = { arena_strndup(&set->arena, key, size), (uint32_t)size, hash };
		ARRAY_PUSH(&set->keys, copy);
		*slot = (uint32_t)set->keys.count;
	}
	if (ret_index)
		*ret_index = *slot - 1;
	return is_new;
}

bool keyset_add(struct keyset *set, const char *key, size_t *ret_index)
{
	return keyset_add_bytes(set, key, strlen(key), ret_index);
}

bool keyset_find_bytes(const struct keyset *set, const void *key, size_t size, size_t *ret_index)
{
	uint32_t slot = set->n_slots ? *find_slot(set, key, size, hash_key(key, size)) : 0;
	if (slot && ret_index)
		*ret_index = slot - 1;
	return slot != 0;
}

bool keyset_find(const struct keyset *set, const char *key, size_t *ret_index)
{
	return keyset_find_bytes(set, key, strlen(key), ret_index);
}

void keyset_share(struct keyset *set, const char **text)
{
	size_t index;
	if (!*text)
		return;
	keyset_add(set, *text, &index);
	*text = set->keys.items[index].bytes;
}

void keyset_free(struct keyset *set)
{
	array_free(&set->keys);
	arena_free(&set->arena);
	free(set->slots);
	*set = (struct keyset){ 0 };
}
