/* case_tallies.c: adding up the stretches of each case. */
#include "run/case_tallies.h"

#include "util/hash.h"

struct case_tally *case_tallies_find(struct case_tallies *tallies, const char *name)
{
	size_t index;

	if (tallies->filter.takes && !tallies->filter.takes(tallies->filter.context, name))
		return NULL;
	if (keyset_add(&tallies->names, name, &index))
		ARRAY_PUSH(&tallies->items, (struct case_tally){ 0 });
	return &tallies->items.items[index];
}

static bool has_value(const struct count *count)
{
	return count->state == READING_COUNTED || count->state == READING_SCALED;
}

/* A sum is only as good as its worst part. */
static void add_count(struct count *sum, const struct count *part)
{
	if (!has_value(sum))
		return;

	quantity value = sum->value + part->value;
	if (part->state != READING_COUNTED)
		*sum = *part;
	sum->value = value;
}

int case_tallies_split(struct case_tallies *tallies, struct case_tally *tally, struct counter *counter,
		       struct diag *diag)
{
	bool is_first = !tally->counts;
	struct count *counts = arena_alloc(&tallies->arena, tallies->n_counts, sizeof(*counts));

	if (is_first)
		tally->counts = counts;
	if (tally != &tallies->unnamed)
		tallies->company = hash_text(tallies->company ?: HASH_START,
					     tallies->names.keys.items[tally - tallies->items.items].bytes);
	if (!counter)
		return 0;
	TRY(counter->kind->split(counter, counts, &tallies->arena, diag));
	tally->syscalls = is_first ? counter->syscalls : NULL;
	for (size_t i = 0; !is_first && i < tallies->n_counts; i++)
		add_count(&tally->counts[i], &counts[i]);
	return 0;
}

void case_tallies_add_unnamed(const struct case_tallies *tallies, struct count *counts)
{
	for (size_t i = 0; tallies->unnamed.counts && i < tallies->n_counts; i++)
		counts[i] = tallies->unnamed.counts[i];
}

void case_tallies_free(struct case_tallies *tallies)
{
	keyset_free(&tallies->names);
	array_free(&tallies->items);
	arena_free(&tallies->arena);
}
