/* time_functions.c: turns samples into the costs of functions, and keeps only the changes that are beyond
 * noise. There are two kinds of noise. Chance decides where a sample falls, which matters for the many
 * functions that get few. And the machine's speed differs from lap to lap, which matters for the few that get
 * many. */
#include <math.h>

#include "explain/time_samples.h"
#include "explain/tree.h"
#include "stats/ratio.h"
#include "util/cleanup.h"
#include "util/text.h"

/* Chance takes the difference of two counts of samples so many deviations from zero once in 15,000 times. */
#define SURE_DEVIATIONS 4

/* A change that is a smaller share of the largest is real but beside the point, as when code has moved. */
#define LEAST_SHARE 0.02

struct comparing {
	struct explanation *explanation;
	const struct samples *samples;
	size_t n_pairs, n_trimmed;
	double weight_ns; /* what one sample adds to the time of a usual run */
};

static const struct symbol *find_symbol(void *samples, struct code_place place)
{
	return samples_symbol_at(samples, place);
}

/* Stacks of frame pointers skip callers and invent others, so each function stands alone. */
static void add_costs(const struct comparing *comparing, enum side side, const char *root)
{
	const struct samples *samples = comparing->samples;
	struct attribution code = { .objects = samples->code.objects, .blocks = samples->code.blocks };

	ARRAY_PUSH(&code.frames, (struct call_frame){ NO_FRAME });
	for (uint32_t place = 0; place < code.blocks.count; place++)
		ARRAY_PUSH(&code.costs, (struct attributed_cost){ .block = place });
	ARRAY_FOREACH(sample, &samples->list)
		if (sample->side == side && sample->pair >= comparing->n_trimmed &&
		    sample->pair < comparing->n_pairs - comparing->n_trimmed)
			code.costs.items[sample->place].of[ATTRIBUTED_INSTRUCTIONS] += comparing->weight_ns;
	costs_grow_tree(&comparing->explanation->sides[side],
			&(struct named_attribution){ &code, ATTRIBUTED_INSTRUCTIONS, root, find_symbol,
						     (void *)samples });
	array_free(&code.frames);
	array_free(&code.costs);
}

/* Marks the places that have the object and the name of one side's function. Its key holds the object's own
 * name, while the function may have been given that of the other side. */
static void mark_places(const struct comparing *comparing, enum side side, size_t match, bool *marks)
{
	const struct costs *costs = &comparing->explanation->sides[side];
	const struct samples *samples = comparing->samples;

	ARRAY_FOREACH(function, &costs->functions) {
		const char *object = costs->keys.keys.items[function - costs->functions.items].bytes;
		for (size_t i = 0; function->match == match && i < samples->symbols.count; i++) {
			if (!text_equal(samples->symbols.items[i].function.function ?: "", function->name))
				continue;
			uint32_t index = samples->code.blocks.items[i].instructions->object;
			AUTO_FREE char *path =
				text_copy(samples->code.objects.items[index].path ?: MADE_CODE);
			marks[i] |= text_equal(symbols_tidy_object(path), object);
		}
	}
}

/* Samples come at a steady pace, so their number is no matter of chance, but only which function each finds.
 * A function that takes nearly all the time is thus known far better than its count alone would say. */
static quantity reach_of_chance(const struct comparing *comparing, const struct matched_function *function)
{
	quantity variance = 0;
	for (int side = 0; side < N_SIDES; side++) {
		quantity cost = function->costs[side];
		if (cost > 0)
			variance += cost * (1 - cost / comparing->explanation->sides[side].total) *
				    comparing->weight_ns;
	}
	return SURE_DEVIATIONS * sqrtl(variance);
}

static bool is_beyond_noise(const struct comparing *comparing, const struct function_change *change)
{
	const struct samples *samples = comparing->samples;
	if (fabsl(change_size(&change->function)) < reach_of_chance(comparing, &change->function))
		return false;

	AUTO_FREE double *changes_ns = memory_alloc(comparing->n_pairs, sizeof(*changes_ns));
	for (enum side side = 0; side < N_TIMED_SIDES; side++) {
		AUTO_FREE bool *marks = memory_alloc(samples->symbols.count, sizeof(*marks));
		mark_places(comparing, side, change->match, marks);
		ARRAY_FOREACH(sample, &samples->list)
			if (sample->side == side && marks[sample->place])
				changes_ns[sample->pair] +=
					side == SIDE_AFTER ? samples->period_ns : -samples->period_ns;
	}
	struct estimate estimate = estimate_of(changes_ns, comparing->n_pairs);
	return estimate_is_sure(&estimate);
}

/* A line may have any share of its function's samples, so it must stand out from the noise of them all. The
 * lines of a system's library are of no use to the reader. */
static void drop_small_lines(const struct comparing *comparing, struct function_change *change)
{
	const quantity *costs = change->function.costs;
	quantity noise = SURE_DEVIATIONS * sqrtl((costs[BEFORE] + costs[AFTER]) * comparing->weight_ns);

	if (change->function.is_foreign)
		change->n_lines = 0;
	while (change->n_lines > 0 && fabsl(change->lines[change->n_lines - 1].change) < noise)
		change->n_lines--;
}

static void hide_noise(const struct comparing *comparing, size_t top)
{
	struct explanation *explanation = comparing->explanation;
	struct function_change *kept = explanation->changes.items;
	size_t n_kept = 0;

	ARRAY_FOREACH(change, &explanation->changes) {
		quantity least = n_kept > 0 ? LEAST_SHARE * fabsl(change_size(&kept->function)) : 0;
		if (n_kept < top && fabsl(change_size(&change->function)) >= least &&
		    is_beyond_noise(comparing, change)) {
			drop_small_lines(comparing, change);
			kept[n_kept++] = *change;
			continue;
		}
		explanation->n_others++;
		for (int side = 0; side < N_SIDES; side++)
			explanation->others.costs[side] += change->function.costs[side];
	}
	explanation->changes.count = n_kept;
}

void explanation_compare_samples(struct explanation *explanation, const struct samples *samples,
				 size_t n_pairs, const char *const roots[N_TIMED_SIDES], size_t top)
{
	size_t n_trimmed = ratio_count_trimmed(n_pairs);
	const struct comparing comparing = { explanation, samples, n_pairs, n_trimmed,
					     round(samples->period_ns / (double)(n_pairs - 2 * n_trimmed)) };

	for (enum side side = 0; side < N_TIMED_SIDES; side++)
		add_costs(&comparing, side, roots[side]);
	explanation_compare(explanation, SIZE_MAX);
	hide_noise(&comparing, top);

	/* Without callers, blame could only repeat the changes, noise and all. */
	explanation->causes.count = 0;
	explanation->remark = NULL;
}
