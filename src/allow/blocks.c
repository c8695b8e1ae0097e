/* blocks.c: the changes of each metric are cut into bands of like size, and each band is a block. Blocks of
 * different metrics that say nearly the same then become one. */
#include "allow/blocks.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "util/cleanup.h"
#include "util/text.h"

/* A ceiling leaves room for the next measurement, and for another machine: a quarter more, and one point. */
#define CEILING_FACTOR 1.25
#define CEILING_EXTRA_PERCENT 1

/* Of many names, those whose ceilings are further apart than this factor get blocks of their own. */
#define BAND_FACTOR 4

enum {
	FEW_CASES = 20,   /* of one test, which are always named */
	MANY_CASES = 100, /* past which the test is named instead */
	FEW_NAMES = 10,   /* which share a ceiling, whatever each needs */
	MOST_TRIED = 16,  /* blocks that a metric may join, and metrics in one */
};

/* Orders by all that a block's first line says, but for the metrics and the ceiling. */
static int compare_options(const struct allow_wish *a, const struct allow_wish *b)
{
	int order = (a->change < 0) - (b->change < 0);
	if (order == 0)
		order = a->is_drift - b->is_drift;
	if (order == 0)
		order = strcmp(a->series.env ?: "", b->series.env ?: "");
	return order != 0 ? order : strcmp(a->series.way ?: "", b->series.way ?: "");
}

static int compare_blocks(const struct allow_wish *a, const struct allow_wish *b)
{
	return compare_options(a, b) ?: strcmp(a->series.metric, b->series.metric);
}

static double with_room(double change)
{
	return ceil(change * 100 * CEILING_FACTOR) + CEILING_EXTRA_PERCENT;
}

/* In percent. A rate cannot fall by more than all of it, so a quarter more than a large fall would allow any.
 * Its room is given to the time that the work takes. */
static double ceiling_of(const struct allow_wish *wish)
{
	double size = fabs(wish->change);
	if (!wish->is_rate || wish->change > 0 || size >= 1)
		return with_room(size);
	double slower = with_room(size / (1 - size));
	return ceil(100 * slower / (100 + slower));
}

static int compare_wishes(const void *left, const void *right)
{
	const struct allow_wish *a = left, *b = right;
	return compare_blocks(a, b) ?: (ceiling_of(a) < ceiling_of(b)) - (ceiling_of(a) > ceiling_of(b));
}

struct allowed_cases {
	size_t count;
	bool has_whole; /* the test has changed as a whole too, and so has to be named */
	bool are_all;   /* it has been named */
};

/* For one metric, how many of each test's cases the blocks so far allow. */
struct case_tally {
	struct keyset tests;
	ARRAY(struct allowed_cases) allowed;
};

static void tally_free(struct case_tally *tally)
{
	keyset_free(&tally->tests);
	array_free(&tally->allowed);
}

static struct allowed_cases *cases_of(struct case_tally *tally, const char *test)
{
	size_t index;
	if (keyset_add(&tally->tests, test, &index))
		ARRAY_PUSH(&tally->allowed, (struct allowed_cases){ 0 });
	return &tally->allowed.items[index];
}

/* A test's name also allows those of its cases that have not changed, so it is used only where these are the
 * minority, or where the others are too many to read. NULL if the test has been named already. */
static const char *name_for(const struct allow_wish *wish, struct case_tally *tally)
{
	const char *test = wish->owner ?: wish->series.test;
	struct allowed_cases *cases = cases_of(tally, test);
	if (cases->are_all)
		return NULL;
	cases->are_all = cases->has_whole || cases->count > MANY_CASES ||
			 (cases->count > FEW_CASES && 2 * cases->count > wish->n_cases);
	return cases->are_all ? test : wish->series.test;
}

static struct draft_block draft_block(const struct allow_wish *wishes, size_t count, struct case_tally *tally)
{
	struct draft_block block = { wishes };
	string_list_add(&block.metrics, wishes->series.metric);
	for (size_t i = 0; i < count; i++)
		if (wishes[i].owner)
			cases_of(tally, wishes[i].owner)->count++;
		else
			cases_of(tally, wishes[i].series.test)->has_whole = true;

	for (size_t i = 0; i < count; i++) {
		const char *name = name_for(&wishes[i], tally);
		if (!name)
			continue;
		string_list_add(&block.names, name);
		block.lowest = block.highest = fmax(block.highest, ceiling_of(&wishes[i]));
	}
	string_list_sort(&block.names);
	return block;
}

/* A block allows each of its metrics for each of its names, up to one ceiling. So metrics share one only if
 * they have the same names, and if none gains more room by that than its ceiling gave it over its change. For
 * a falling rate, a quarter more could be far more than that. */
static bool can_merge(const struct draft_block *a, const struct draft_block *b)
{
	if (a->first->is_rate || b->first->is_rate || compare_options(a->first, b->first) != 0 ||
	    a->names.count != b->names.count ||
	    fmax(a->highest, b->highest) > with_room(fmin(a->lowest, b->lowest) / 100))
		return false;
	for (size_t i = 0; i < a->names.count; i++)
		if (!text_equal(a->names.items[i], b->names.items[i]))
			return false;
	return true;
}

static void free_block(struct draft_block *block)
{
	array_free(&block->metrics);
	array_free(&block->names);
}

/* Takes the block over. Only the last few are tried, since an import may bring thousands of metrics. */
static void add_block(block_list *blocks, struct draft_block block)
{
	for (size_t back = 1; back <= MIN(blocks->count, MOST_TRIED); back++) {
		struct draft_block *other = &blocks->items[blocks->count - back];
		if (other->metrics.count < MOST_TRIED && can_merge(other, &block)) {
			string_list_add(&other->metrics, block.first->series.metric);
			other->lowest = fmin(other->lowest, block.lowest);
			other->highest = fmax(other->highest, block.highest);
			free_block(&block);
			return;
		}
	}
	ARRAY_PUSH(blocks, block);
}

/* The name of such a whole would give the ceiling of one case to all the others. */
static bool has_whole_and_case(const struct allow_wish *wishes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		for (size_t j = 0; j < count; j++)
			if (text_equal(wishes[i].owner, wishes[j].series.test))
				return true;
	return false;
}

/* The wishes are those of one metric, with the highest ceiling first. */
static void add_blocks(block_list *blocks, const struct allow_wish *wishes, size_t count)
{
	AUTO(tally_free) struct case_tally tally = { 0 };
	bool has_bands = count > FEW_NAMES || has_whole_and_case(wishes, count);

	for (size_t first = 0, end = 0; first < count; first = end) {
		double highest = ceiling_of(&wishes[first]);
		double lowest = has_bands || isinf(highest) ? highest / BAND_FACTOR : 0;
		for (end++; end < count && ceiling_of(&wishes[end]) >= lowest;)
			end++;

		struct draft_block block = draft_block(wishes + first, end - first, &tally);
		if (block.names.count > 0)
			add_block(blocks, block);
		else
			free_block(&block);
	}
}

void blocks_draft(block_list *blocks, struct allow_wish *wishes, size_t count)
{
	array_sort(wishes, count, sizeof(*wishes), compare_wishes);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && compare_blocks(&wishes[first], &wishes[end]) == 0)
			end++;
		add_blocks(blocks, wishes + first, end - first);
	}
}

void blocks_free(block_list *blocks)
{
	ARRAY_FOREACH(block, blocks)
		free_block(block);
	array_free(blocks);
}
