/* costs.c: a list of system calls such as "read 3, write 128" is parsed whole before it is used, since a call
 * that a list lacks is taken never to have been made. */
#include "model/costs.h"

#include <string.h>

#include "model/conditions.h"
#include "model/series.h"
#include "util/text.h"

bool metric_is_of_heap(const char *metric)
{
	return metric_is_named(metric, COST_ALLOCATIONS_NAME) ||
	       metric_is_named(metric, COST_ALLOCATED_BYTES_NAME) ||
	       metric_is_named(metric, COST_PEAK_HEAP_NAME);
}

/* check asks this of every series, and most have no modifier at all. */
bool metric_is_cost(const char *metric)
{
	if (!strchr(metric, ':'))
		return false;
	return metric_is_named(metric, COST_SYSCALLS_NAME) ||
	       metric_is_named(metric, COST_COPIED_BYTES_NAME) || metric_is_of_heap(metric);
}

typedef ARRAY(struct grown_call) call_list;

static int compare_names(const void *left, const void *right)
{
	return strcmp(((const struct grown_call *)left)->name, ((const struct grown_call *)right)->name);
}

static int compare_rises(const void *left, const void *right)
{
	const struct grown_call *a = left, *b = right;
	quantity excess = (b->after - b->before) - (a->after - a->before);
	return excess != 0 ? (excess > 0) - (excess < 0) : compare_names(a, b);
}

/* Gives each count as after, in the order of the names. Returns false if the text is malformed. */
static bool parse_calls(const char *text, struct arena *arena, call_list *ret)
{
	for (char *rest = text ? arena_strdup(arena, text) : NULL; rest;) {
		char *count = text_trim(strsep(&rest, ","));
		struct grown_call call = { strsep(&count, " ") };
		if (!count || number_parse(count, &call.after) < 0 || call.after < 0)
			return false;
		ARRAY_PUSH(ret, call);
	}
	ARRAY_SORT(ret, compare_names);
	return true;
}

const char *calls_add(const char *first, const char *second, quantity divisor, struct arena *arena)
{
	AUTO_ARENA struct arena scratch = { 0 };
	AUTO_ARRAY call_list calls = { 0 };
	AUTO_ARRAY string_list items = { 0 };
	char number[NUMBER_TEXT_MAX];

	if (!parse_calls(first, &scratch, &calls) || !parse_calls(second, &scratch, &calls) ||
	    calls.count == 0)
		return NULL;
	ARRAY_FOREACH(call, &calls) {
		if (call + 1 < calls.items + calls.count && compare_names(call, call + 1) == 0)
			call[1].after += call->after;
		else
			words_add(&items, &scratch, "%s %s", call->name,
				  number_format(number, call->after / divisor));
	}
	return arena_strdup(arena, conditions_of_settings(&items, &scratch));
}

struct grown_calls calls_compare(const char *before, const char *after, struct arena *arena)
{
	AUTO_ARRAY call_list earlier = { 0 };
	AUTO_ARRAY call_list later = { 0 };
	size_t count = 0;

	if (!before || !after || !parse_calls(before, arena, &earlier) || !parse_calls(after, arena, &later))
		return (struct grown_calls){ 0 };
	ARRAY_FOREACH(call, &later) {
		const struct grown_call *known = ARRAY_FIND(&earlier, call, compare_names);
		call->before = known ? known->after : 0;
		if (call->after > call->before)
			later.items[count++] = *call;
	}
	array_sort(later.items, count, sizeof(*later.items), compare_rises);
	return (struct grown_calls){ arena_copy(arena, later.items, count, sizeof(*later.items)), count };
}
