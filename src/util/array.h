/* array.h: typed arrays that grow, and lists of strings that serve as an argv. A zeroed array is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "util/diag.h"
#include "util/memory.h"

#define LENGTH(fixed_array) (sizeof(fixed_array) / sizeof((fixed_array)[0]))

/* Declares an array type or field: typedef ARRAY(struct run) run_list; or ARRAY(int) lines. */
#define ARRAY(type)                                                   \
	struct {                                                      \
		type *items; /* NOLINT(bugprone-macro-parentheses) */ \
		size_t count;                                         \
		size_t capacity;                                      \
	}

/* Makes room for wanted items in all. Pointers to items go stale. */
#define ARRAY_RESERVE(array, wanted) \
	array_reserve(&(array)->items, &(array)->capacity, wanted, sizeof(*(array)->items))

/* Appends an item: ARRAY_PUSH(&lines, 7). */
#define ARRAY_PUSH(array, item)                           \
	({                                                \
		ARRAY_RESERVE(array, (array)->count + 1); \
		(array)->items[(array)->count] = (item);  \
		(void)(array)->count++;                   \
	})

/* Declares item as a pointer to each element in turn. */
#define ARRAY_FOREACH(item, array)                                                                    \
	for (typeof(*(array)->items) *item = (array)->items; /* NOLINT(bugprone-macro-parentheses) */ \
	     (item) && (item) < (array)->items + (array)->count; (item)++)

/* Sorts with a qsort() comparison; safe on an empty array. */
#define ARRAY_SORT(array, compare) \
	array_sort((array)->items, (array)->count, sizeof(*(array)->items), compare)

/* The element of a sorted array that matches key, or NULL. compare is as for bsearch(). */
#define ARRAY_FIND(array, key, compare)                                                                   \
	((typeof((array)->items))array_find(key, (array)->items, (array)->count, sizeof(*(array)->items), \
					    compare))

/* Frees an array when it leaves scope. */
#define AUTO_ARRAY __attribute__((cleanup(array_free)))

void array_reserve(void *items, size_t *capacity, size_t wanted, size_t item_size);
void array_sort(void *items, size_t count, size_t item_size, int (*compare)(const void *, const void *));
void *array_find(const void *key, const void *items, size_t count, size_t item_size,
		 int (*compare)(const void *, const void *));

/* Frees the items of any ARRAY, not what they point to, and leaves it empty. */
void array_free(void *array);

/* Borrowed strings. After string_list_add(), items is NULL-terminated and serves as an argv. */
typedef ARRAY(const char *) string_list;

void string_list_add(string_list *list, const char *text);

/* Appends every string of a NULL-terminated vector. */
void string_list_extend(string_list *list, const char *const *vector);

void string_list_sort(string_list *list);
bool string_list_contains(const string_list *list, const char *text);

/* A NULL-terminated vector that lives until the end of the block: WORDS("git", "status"). */
#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })
