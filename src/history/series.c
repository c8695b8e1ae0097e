/* series.c: makes a history's series from the table of values. Each gets its noise, its change points, and
 * the allowances that name it; and for the page, its changes of conditions. */
#include <math.h>
#include <sys/param.h>

#include "history/builder.h"
#include "model/unit.h"
#include "plan/selection.h"
#include "stats/changes.h"
#include "stats/noise.h"

/* Two neighbouring points account for a step unless they leave this share of it, and this many times the
 * noise, to other commits. */
#define SHARE_OF_OTHERS 0.25
#define NOISES_OF_OTHERS 4

/* The step between two of the builder's commits. */
static struct allow_step step_between(const struct history_builder *builder, size_t from, size_t to)
{
	const struct measured_commit *commits = builder->commits.items;
	return (struct allow_step){ (ptrdiff_t)commits[from].depth, (ptrdiff_t)commits[to].depth };
}

static int compare_changes(const void *left, const void *right)
{
	const struct change_point *a = left, *b = right;
	return (a->index > b->index) - (a->index < b->index);
}

/* A change point needs several values on each side. A count is steady, so where it moves with its
 * conditions, that is a step at once. */
static void add_steps_of_conditions(const struct history_series *series, enum sensitivity sensitivity,
				    const struct conditions *const *conditions, change_list *changes)
{
	AUTO_ARRAY change_list more = { 0 };
	const double *values = series->values;
	for (size_t before = series->first, at = before + 1; at <= series->last; at++) {
		struct change_point change = { .index = at, .before = values[before], .after = values[at] };
		if (fabs(change_fraction(change.before, change.after)) > LEAST_STEP && conditions[before] &&
		    !ARRAY_FIND(changes, &change, compare_changes) &&
		    !conditions_are_alike(conditions[before], conditions[at], sensitivity))
			ARRAY_PUSH(&more, change);
		before = isnan(values[at]) ? before : at;
	}
	ARRAY_FOREACH(change, &more)
		ARRAY_PUSH(changes, *change);
	ARRAY_SORT(changes, compare_changes);
}

/* at must not be the series' first point. */
static size_t point_before(const struct history_series *series, size_t at)
{
	while (isnan(series->values[--at]))
		continue;
	return at;
}

/* How far the point at a commit has moved in the direction of a change. */
static double move_towards(const struct history_series *series, const struct change_point *change, size_t at)
{
	return (series->values[at] - series->values[point_before(series, at)]) *
	       copysign(1, change->after - change->before);
}

/* The noise of a series in its own unit, by an estimate that a few large moves do not disturb. */
static double find_scatter(const struct history_series *series)
{
	AUTO_FREE double *points = memory_alloc(series->n_points, sizeof(*points));
	AUTO_FREE quantity *scratch = memory_alloc(series->n_points, sizeof(*scratch));
	for (size_t at = series->first, count = 0; at <= series->last; at++)
		if (!isnan(series->values[at]))
			points[count++] = series->values[at];
	return series->n_points > 1 ? noise_deviation(points, series->n_points, scratch) : 0;
}

/* Whether much of a change is surely the doing of other commits than its own. */
static bool is_shared(const struct history_series *series, const struct change_point *change)
{
	double whole = fabs(change->after - change->before);
	double left = whole - move_towards(series, change, change->index);
	return left > SHARE_OF_OTHERS * whole && left > NOISES_OF_OTHERS * find_scatter(series);
}

/* A level must have several points, so a step that lies close to an end of the history, or to another step,
 * can be found beside the commit that made it. This moves it to a point nearby, after low and before end,
 * that has made most of it. */
static void pin_change(const struct history_series *series, struct change_point *change, size_t low,
		       size_t end)
{
	size_t first = change->index, best = change->index;
	size_t left = CHANGES_MIN_POINTS; /* points to look at, from the first on */
	for (int i = 1; i < CHANGES_MIN_POINTS && point_before(series, first) > low; i++, left++)
		first = point_before(series, first);
	for (size_t at = first; at < end && left > 0; at++) {
		if (isnan(series->values[at]))
			continue;
		left--;
		if (move_towards(series, change, at) > move_towards(series, change, best))
			best = at;
	}
	if (move_towards(series, change, best) > fabs(change->after - change->before) / 2)
		change->index = best;
}

static void find_changes(const struct history_series *series, size_t count, enum sensitivity sensitivity,
			 const struct conditions *const *conditions, change_list *ret)
{
	changes_find(series->values, count, &ret->items, &ret->count);
	ret->capacity = ret->count;
	for (size_t i = 0; i < ret->count; i++)
		if (is_shared(series, &ret->items[i]))
			pin_change(series, &ret->items[i], i > 0 ? ret->items[i - 1].index : series->first,
				   i + 1 < ret->count ? ret->items[i + 1].index : count);
	if (sensitivity < SENSITIVE_TO_KERNEL)
		add_steps_of_conditions(series, sensitivity, conditions, ret);
}

/* A commit that no timing spans has no part in a paired step. */
static size_t find_span(const struct history *history, const struct history_series *series, size_t before,
			size_t at)
{
	size_t span = history_place(history, at) - history_place(history, before);
	return series->timings ? MIN(span, series->timings[at].span) : span;
}

/* conditions is NULL for a paired series, whose two sides always shared theirs. */
static void add_steps(struct history_builder *builder, struct history_series *series,
		      const change_list *found, const allowance_list *naming, enum sensitivity sensitivity,
		      const struct conditions *const *conditions)
{
	struct arena *arena = &builder->history->arena;
	const struct change_point *changes = found->items;
	series->n_steps = found->count;
	struct history_step *steps = arena_alloc(arena, series->n_steps, sizeof(*steps));
	series->steps = steps;

	for (size_t i = 0; i < series->n_steps; i++) {
		size_t at = changes[i].index, before = point_before(series, at);

		/* An allowance is judged by the two points, as check judges it, and not by the levels. */
		struct allow_step step =
			step_between(builder, builder->first_shown + before, builder->first_shown + at);
		step.change = change_fraction(series->values[before], series->values[at]);
		const struct allow_block *covering = allow_apply(naming, step).covering;
		steps[i] = (struct history_step){ at, changes[i].before, changes[i].after,
						  covering ? arena_strdup(arena, covering->source->name)
							   : NULL };
		steps[i].span = find_span(builder->history, series, before, at);
		steps[i].own_change = is_shared(series, &changes[i]) ? step.change : NAN;
		if (!conditions)
			continue;
		steps[i].other_company = !conditions_share_company(conditions[before], conditions[at]);
		struct differences differences =
			conditions_compare(conditions[before], conditions[at], sensitivity, arena);
		if (differences.count > 0)
			steps[i].environment = differences_describe(differences, arena);
	}
}

/* The first of the builder's commits that is newer than the text's addition, or their count. */
static size_t first_commit_with(const struct history_builder *builder, const struct allow_source *source)
{
	size_t low = 0, end = builder->commits.count;
	while (low < end) {
		size_t middle = (low + end) / 2;
		if ((ptrdiff_t)builder->commits.items[middle].depth < source->added_after)
			end = middle;
		else
			low = middle + 1;
	}
	return low;
}

static int compare_allowances(const void *left, const void *right)
{
	const struct history_allowance *a = left, *b = right;
	return (a->place > b->place) - (a->place < b->place);
}

static void add_allowances(struct history_builder *builder, struct history_series *series,
			   const allowance_list *naming)
{
	struct arena *arena = &builder->history->arena;
	struct history_allowance *added = arena_alloc(arena, naming->count, sizeof(*added));
	series->allowances = added;

	ARRAY_FOREACH(allowance, naming) {
		const struct allow_source *source = (*allowance)->block->source;
		size_t commit = first_commit_with(builder, source), at = commit - builder->first_shown;
		if (commit == 0 || commit < builder->first_shown + series->first || at > series->last ||
		    !allow_came_with(source, step_between(builder, commit - 1, commit)))
			continue;
		while (isnan(series->values[at]))
			at++;
		size_t oldest = builder->history->commits.items->depth;
		size_t place = oldest - MIN(oldest, (size_t)source->added_after - 1);
		added[series->n_allowances++] =
			(struct history_allowance){ at, arena_strdup(arena, source->name), place };
	}
	array_sort(added, series->n_allowances, sizeof(*added), compare_allowances);
}

static void add_differences(struct history_series *series, enum sensitivity sensitivity,
			    const struct conditions *const *conditions, struct arena *arena)
{
	AUTO_ARRAY ARRAY(struct history_differences) found = { 0 };
	for (size_t before = series->first, at = before + 1; at <= series->last; at++) {
		if (isnan(series->values[at]))
			continue;
		if (!conditions_are_alike(conditions[before], conditions[at], sensitivity)) {
			struct history_differences one = {
				at, conditions_compare(conditions[before], conditions[at], sensitivity, arena)
			};
			ARRAY_PUSH(&found, one);
		}
		before = at;
	}
	series->differences = arena_copy(arena, found.items, found.count, sizeof(*found.items));
	series->n_differences = found.count;
}

/* In a short history the steps would pass for noise, so the values before each are scaled to meet those after
 * it. */
static double find_noise(const struct history_series *series)
{
	AUTO_FREE double *levelled = memory_alloc(series->last + 1, sizeof(*levelled));
	double factor = 1;
	for (size_t at = series->last + 1, steps = series->n_steps; at-- > 0;) {
		levelled[at] = series->values[at] * factor;
		const struct history_step *step =
			steps > 0 && series->steps[steps - 1].at == at ? &series->steps[--steps] : NULL;
		if (step && step->before > 0 && step->after > 0 && isnan(step->own_change))
			factor *= step->after / step->before;
	}
	return noise_level(levelled, series->last + 1);
}

/* Whether the series has ended, and its values are shown under the name that its test has now. */
static bool was_renamed(const struct history_builder *builder, const struct history_series *series)
{
	AUTO_ARENA struct arena arena = { 0 };
	return series->last + 1 < builder->history->commits.count &&
	       keyset_find(&builder->judging.values.former_names,
			   selection_key(series->name.test, series->name.way, &arena), NULL);
}

/* start is the index in the table's rows of the series' first value that is shown. */
static void add_series(struct history_builder *builder, const struct series_in_form *item, size_t start)
{
	const struct value_rows *rows = &builder->judging.values.table.rows;
	struct history *history = builder->history;
	size_t count = history->commits.count;
	double *values = arena_copy(&history->arena, rows->values + start, count, sizeof(*values));
	bool is_paired = metric_is_paired(item->series.metric);
	struct history_series series = { item->series, is_paired ? UNIT_NS : item->form.unit, values };
	AUTO_ARRAY change_list changes = { 0 };

	if (is_paired)
		series.timings = builder_chain_ratios(builder, item->series.metric, start, values, &changes);
	for (size_t i = 0; i < count; i++) {
		if (isnan(values[i]))
			continue;
		if (series.n_points++ == 0)
			series.first = i;
		series.last = i;
	}
	if (series.n_points == 0 || was_renamed(builder, &series))
		return;

	AUTO_ARRAY allowance_list naming = { 0 };
	allow_find(&builder->judging.allowances, &series.name,
		   values_former_name(&builder->judging.values, &series.name), &naming);
	enum sensitivity sensitivity = metric_sensitivity(item->series.metric, &item->form);
	if (!is_paired)
		find_changes(&series, count, sensitivity, rows->conditions + start, &changes);
	add_steps(builder, &series, &changes, &naming, sensitivity,
		  is_paired ? NULL : rows->conditions + start);
	series.noise = find_noise(&series);
	add_allowances(builder, &series, &naming);
	if (builder->detail == HISTORY_BOUNDS && !is_paired)
		add_differences(&series, sensitivity, rows->conditions + start, &history->arena);
	ARRAY_PUSH(&history->series, series);
}

void builder_add_series(struct history_builder *builder)
{
	const struct value_table *table = &builder->judging.values.table;
	for (size_t i = 0; i < table->series.count; i++)
		if (judging_selects(&builder->judging, &table->series.items[i].series))
			add_series(builder, &table->series.items[i],
				   i * table->rows.n_commits + builder->first_shown);
}
