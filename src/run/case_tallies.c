/* case_tallies.c: adding up the stretches of each case. */
#include "run/case_tallies.h"

#include "model/costs.h"
#include "model/series.h"
#include "util/cleanup.h"
#include "util/hash.h"
#include "util/text.h"

_Static_assert(CASES_MAX + 1 < COSTS_CASES, "each case must have a number, and so must the unwanted ones");

struct case_tally *case_tallies_choose(struct case_tallies *tallies, const char *name, bool is_whole)
{
	struct diag later, *refusal = *tallies->refusal.cause ? &later : &tallies->refusal;
	size_t index;

	if (is_whole && keyset_find(&tallies->names, name, &index))
		return &tallies->items.items[index];
	if (!is_whole || strlen(name) > tallies->name_max_bytes) {
		diag_set(refusal, "give it a shorter or plainer name",
			 "the case '%.40s…' is not measured, as its name is too long or has a NUL", name);
		return &tallies->unwanted;
	}
	if (tallies->filter.takes && !tallies->filter.takes(tallies->filter.context, name))
		return &tallies->unwanted;
	if (tallies->items.count >= CASES_MAX) {
		diag_set(refusal, "split the test", "only the first %d cases are measured", CASES_MAX);
		return &tallies->unwanted;
	}
	keyset_add(&tallies->names, name, &index);
	ARRAY_PUSH(&tallies->items, (struct case_tally){ 0 });
	return &tallies->items.items[index];
}

unsigned case_tallies_number(struct case_tallies *tallies, struct case_tally *tally)
{
	if (!tally->number && tally != &tallies->unnamed)
		tally->number = 1 + tallies->n_numbers++ % (COSTS_CASES - 1);
	return tally->number;
}

bool case_tallies_attribute(const struct case_tallies *tallies, const struct case_tally *tally)
{
	const struct plan *plan = tallies->plan;

	if (!plan->attribution || tally == &tallies->unwanted)
		return false;
	if (tally == &tallies->unnamed || plan->attributed_tests.count == 0)
		return true;

	/* A case that runs in a process of its own has given its name to the plan. */
	const char *own_name = tallies->names.keys.items[tally - tallies->items.items].bytes;
	ARRAY_FOREACH(name, &plan->attributed_tests)
		if (text_equal(*name, plan->name) || text_equal(case_of_test(*name, plan->name), own_name))
			return true;
	return false;
}

const struct case_tally *case_tallies_find(const struct case_tallies *tallies, const char *name)
{
	size_t index;

	if (!keyset_find(&tallies->names, name, &index))
		return NULL;

	const struct case_tally *tally = &tallies->items.items[index];
	return tally->counts && tally->outcome != CASE_SKIPPED ? tally : NULL;
}

static void add_counts(struct case_tallies *tallies, struct case_tally *tally, const struct count *counts)
{
	for (size_t i = 0; i < tallies->n_counts; i++) {
		struct count *sum = &tally->counts[i];

		count_add(sum, &counts[i]);
		if (sum->why == counts[i].why) {
			arena_keep(&tallies->arena, &sum->why);
			arena_keep(&tallies->arena, &sum->hint);
		}
	}
}

int case_tallies_split(struct case_tallies *tallies, struct case_tally *tally, struct counter *counter,
		       struct diag *diag)
{
	AUTO_ARENA struct arena scratch = { 0 };
	struct count *counts = arena_alloc(&scratch, tallies->n_counts, sizeof(*counts));
	int result = counter ? counter->kind->split(counter, counts, &scratch, diag) : 0;

	if (tally == &tallies->unwanted)
		return result;
	if (tally != &tallies->unnamed)
		tallies->company = hash_text(tallies->company ?: HASH_START,
					     tallies->names.keys.items[tally - tallies->items.items].bytes);
	if (!tally->counts)
		tally->counts = arena_alloc(&tallies->arena, tallies->n_counts, sizeof(*counts));
	tally->is_lost |= !counter || result < 0;
	if (tally->is_lost)
		return result;
	add_counts(tallies, tally, counts);
	if (counter->syscalls)
		tally->syscalls = calls_add(tally->syscalls, counter->syscalls, 1, &tallies->arena);
	counter->syscalls = NULL;
	return 0;
}

static void spoil(struct case_tally *tally, struct count *counts, bool only_lost)
{
	if (!tally->counts || (only_lost && !tally->is_lost))
		return;
	tally->counts = counts;
	tally->syscalls = NULL;
}

void case_tallies_spoil(struct case_tallies *tallies, struct count count, bool only_lost)
{
	struct count *counts = arena_alloc(&tallies->arena, tallies->n_counts, sizeof(*counts));

	arena_keep(&tallies->arena, &count.why);
	arena_keep(&tallies->arena, &count.hint);
	for (size_t i = 0; i < tallies->n_counts; i++)
		counts[i] = count;
	spoil(&tallies->unnamed, counts, only_lost);
	ARRAY_FOREACH(tally, &tallies->items)
		spoil(tally, counts, only_lost);
}

void case_tallies_free(struct case_tallies *tallies)
{
	keyset_free(&tallies->names);
	array_free(&tallies->items);
	arena_free(&tallies->arena);
}
