/* paired.c: gives a paired series a history. What is stored at a commit is only a ratio to its base, so the
 * ratios are multiplied along the commits into a level. That is scaled to end at the time which the newest
 * timing found. A commit that no timing spans is taken to have changed nothing. */
#include "model/paired.h"

#include <math.h>

#include "history/builder.h"

/* Of taking noise for a step, at one commit. */
#define STEP_RISK 0.01

struct ratio_reader {
	struct history_builder *builder;
	ARRAY(size_t) rows; /* of the table, for each series that is read */
};

static void take_ratio(void *context, size_t series, size_t commit, const struct value *value)
{
	struct ratio_reader *reader = context;
	struct history_builder *builder = reader->builder;
	builder->ratios[reader->rows.items[series] * builder->commits.count + commit] =
		ratio_estimate(value->samples, value->n_samples);
}

int builder_read_ratios(struct history_builder *builder, struct diag *diag)
{
	const series_list *all = &builder->judging.values.table.series;
	AUTO_ARRAY series_list paired = { 0 };
	struct ratio_reader reader = { builder };

	ARRAY_FOREACH(item, all) {
		if (!metric_is_paired(item->series.metric))
			continue;
		ARRAY_PUSH(&paired, *item);
		ARRAY_PUSH(&reader.rows, item - all->items);
	}
	if (paired.count == 0)
		return 0;
	builder->ratios = memory_alloc(all->count * builder->commits.count + 1, sizeof(*builder->ratios));
	int result =
		values_visit(&builder->judging.values, &paired, &builder->commits, take_ratio, &reader, diag);
	array_free(&reader.rows);
	return result;
}

/* One paired series along the commits that are shown. */
struct chain {
	const struct measured_commit *commits;
	double *levels;
	const struct ratio_estimate *ratios;
	size_t previous; /* the last point so far, or SIZE_MAX */
	size_t its_base; /* the depth of that point's base */
};

/* The level at a base, which gets a point of its own if it is shown and has none. */
static double level_at_base(struct chain *chain, size_t at, size_t base_depth)
{
	size_t base = at;
	while (base > 0 && chain->commits[base].depth < base_depth)
		base--;
	if (chain->commits[base].depth < base_depth)
		return 1;

	size_t known = base;
	while (known > 0 && isnan(chain->levels[known]))
		known--;
	double level = isnan(chain->levels[known]) ? 1 : chain->levels[known];
	if (chain->commits[base].depth == base_depth) {
		chain->levels[base] = level;
		chain->previous =
			chain->previous == SIZE_MAX || base > chain->previous ? base : chain->previous;
	}
	return level;
}

/* How far off the logarithm of a ratio may be; 0 at a commit that has none. */
static double margin_at(const struct chain *chain, size_t at)
{
	const struct ratio_estimate *ratio = &chain->ratios[at];
	return ratio->pairs > 0 ? log(ratio_sure_range(ratio, STEP_RISK).high) - ratio->centre : 0;
}

/* The commits of a branch share one base, so a step between two of them has the doubt of both. */
static void add_point(struct chain *chain, size_t at, double ratio, size_t base_depth, change_list *changes)
{
	chain->levels[at] = level_at_base(chain, at, base_depth) * ratio;
	if (chain->previous != SIZE_MAX) {
		struct change_point change = { .index = at,
					       .before = chain->levels[chain->previous],
					       .after = chain->levels[at] };
		double own = margin_at(chain, at);
		double margin =
			hypot(own, base_depth == chain->its_base ? margin_at(chain, chain->previous) : 0);
		if (own > 0 && fabs(log(change.after / change.before)) > margin + LEAST_STEP)
			ARRAY_PUSH(changes, change);
	}
	chain->previous = at;
	chain->its_base = base_depth;
}

const struct history_timing *builder_chain_ratios(struct history_builder *builder, const char *metric,
						  size_t start, double *values, change_list *changes)
{
	const struct conditions *const *conditions = builder->judging.values.table.rows.conditions + start;
	const commit_list *commits = &builder->history->commits;
	struct chain chain = { commits->items, values, builder->ratios + start, SIZE_MAX };
	struct history_timing *timings =
		arena_alloc(&builder->history->arena, commits->count, sizeof(*timings));
	double scale = NAN;

	for (size_t at = 0; at < commits->count; at++) {
		AUTO_ARENA struct arena arena = { 0 };
		struct paired_tags tags = paired_tags_of(conditions[at], &arena);
		double ratio = values[at], base_ns = paired_base_ns(&tags, metric);
		size_t base_depth;

		values[at] = NAN;
		if (isnan(ratio) || isnan(base_ns) || !tags.against ||
		    !ancestry_find(&builder->judging.ancestry, tags.against, &base_depth) ||
		    base_depth <= commits->items[at].depth)
			continue;
		add_point(&chain, at, ratio, base_depth, changes);
		scale = base_ns * ratio / values[at];
		struct ratio_range interval = ratio_interval(&chain.ratios[at]);
		timings[at] = (struct history_timing){ chain.ratios[at].pairs,
						       base_depth - commits->items[at].depth, ratio - 1,
						       interval.low - 1, interval.high - 1 };
	}
	for (size_t at = 0; at < commits->count; at++)
		values[at] *= scale;
	ARRAY_FOREACH(change, changes) {
		change->before *= scale;
		change->after *= scale;
	}
	return timings;
}
