/* array.c: the untyped functions behind the macros of array.h. They rely on every ARRAY having one layout. */
#include "util/array.h"

#include <stdlib.h>
#include <string.h>

void array_reserve(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	if (wanted <= *capacity)
		return;

	size_t grown = *capacity ? *capacity * 2 : 4;
	if (grown < wanted)
		grown = wanted;

	void *block;
	memcpy(&block, items, sizeof(block));
	block = memory_resize(block, grown, item_size);
	memcpy(items, &block, sizeof(block));
	*capacity = grown;
}

void array_sort(void *items, size_t count, size_t item_size, int (*compare)(const void *, const void *))
{
	if (count > 1)
		qsort(items, count, item_size, compare);
}

void *array_find(const void *key, const void *items, size_t count, size_t item_size,
		 int (*compare)(const void *, const void *))
{
	return count > 0 ? (void *)bsearch(key, items, count, item_size, compare) : NULL;
}

void array_free(void *array)
{
	ARRAY(void) any;
	memcpy(&any, array, sizeof(any));
	free(any.items);
	memset(array, 0, sizeof(any));
}

void string_list_add(string_list *list, const char *text)
{
	ARRAY_RESERVE(list, list->count + 2);
	list->items[list->count++] = text;
	list->items[list->count] = NULL;
}

void string_list_extend(string_list *list, const char *const *vector)
{
	for (; *vector; vector++)
		string_list_add(list, *vector);
}

bool string_list_contains(const string_list *list, const char *text)
{
	ARRAY_FOREACH(item, list)
		if (strcmp(*item, text) == 0)
			return true;
	return false;
}

static int compare_strings(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

void string_list_sort(string_list *list)
{
	ARRAY_SORT(list, compare_strings);
}
