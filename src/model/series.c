/* series.c: a metric's name is PHASE/NAME. Imported metrics may lack the phase, so every function here
 * accepts both forms. */
#include "model/series.h"

#include <string.h>

#include "util/cleanup.h"
#include "util/text.h"

int series_compare(const void *left, const void *right)
{
	const struct series *a = left, *b = right;
	int order = strcmp(a->test, b->test) ?: strcmp(a->way, b->way);
	return order ?: strcmp(a->metric, b->metric) ?: strcmp(a->env, b->env);
}

bool series_are_of_one_run(const struct series *a, const struct series *b)
{
	return text_equal(a->test, b->test) && text_equal(a->way, b->way) && text_equal(a->env, b->env) &&
	       metric_is_of_compilation(a->metric) == metric_is_of_compilation(b->metric);
}

void series_keep(struct series *series, struct arena *arena)
{
	arena_keep(arena, &series->env);
	arena_keep(arena, &series->test);
	arena_keep(arena, &series->way);
	arena_keep(arena, &series->metric);
}

static bool field_matches(const char *glob, const char *text)
{
	return !glob || text_matches(glob, text);
}

bool series_matches(const struct series *pattern, const struct series *series)
{
	return (!pattern->test || test_matches(pattern->test, series->test)) &&
	       field_matches(pattern->way, series->way) && field_matches(pattern->env, series->env) &&
	       (!pattern->metric || metric_matches(pattern->metric, series->metric));
}

const char *case_name(const char *test, const char *own_name, struct arena *arena)
{
	return arena_printf(arena, "%s" CASE_SEPARATOR "%s", test, own_name);
}

const char *case_of_test(const char *name, const char *test)
{
	return text_after_prefix(text_after_prefix(name, test) ?: "", CASE_SEPARATOR);
}

const char *case_owner(const char *name, struct arena *arena)
{
	size_t length = test_next_name(name, 0);
	return name[length] ? arena_strndup(arena, name, length) : NULL;
}

size_t test_next_name(const char *name, size_t length)
{
	if (!name[length])
		return 0;
	const char *end = strstr(name + length + 1, CASE_SEPARATOR);
	return end ? (size_t)(end - name) : strlen(name);
}

void test_add_names(struct keyset *set, const char *name)
{
	for (size_t length = 0; (length = test_next_name(name, length)) > 0;)
		keyset_add_bytes(set, name, length, NULL);
}

bool test_matches(const char *glob, const char *name)
{
	for (size_t length = 0; (length = test_next_name(name, length)) > 0 && name[length];) {
		AUTO_FREE char *owner = text_copy_n(name, length);
		if (text_matches(glob, owner))
			return true;
	}
	return text_matches(glob, name);
}

const char *metric_name(const char *metric)
{
	return text_after_prefix(metric, PHASE_RUN "/") ?: text_after_prefix(metric, PHASE_COMPILE "/") ?: metric;
}

bool metric_is_of_compilation(const char *metric)
{
	return text_after_prefix(metric, PHASE_COMPILE "/");
}

const char *metric_in_phase_of(const char *other, const char *name, struct arena *arena)
{
	return arena_printf(arena, "%.*s%s", (int)(metric_name(other) - other), other, name);
}

bool metric_is_named(const char *metric, const char *name)
{
	const char *rest = text_after_prefix(metric_name(metric), name);
	return rest && (*rest == '\0' || strcmp(rest, REGION_SUFFIX) == 0);
}

bool metric_matches(const char *glob, const char *metric)
{
	return text_matches(glob, metric) || text_matches(glob, metric_name(metric));
}

bool metric_counts_instructions(const char *metric)
{
	const char *rest = text_after_prefix(metric_name(metric), "instructions");
	return rest && (*rest == '\0' || *rest == ':' || strcmp(rest, REGION_SUFFIX) == 0);
}

bool metrics_count_same_instructions(const char *a, const char *b)
{
	return metric_counts_instructions(a) && metric_counts_instructions(b) &&
	       metric_is_of_compilation(a) == metric_is_of_compilation(b) &&
	       text_ends_with(a, REGION_SUFFIX) == text_ends_with(b, REGION_SUFFIX);
}
