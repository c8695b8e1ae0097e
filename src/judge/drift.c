/* drift.c: fails a series that has crept past the drift budget in steps that each passed. It reads the
 * series' values over the drift span, takes out the steps that allowances cover, and has stats/drift.h
 * measure the rest. */
#include "stats/drift.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "judge/judging.h"
#include "util/text.h"

enum {
	NOISE_DEVIATIONS = 3,  /* a creep smaller than so many is chance */
	MOST_VALUES = 1 << 20, /* in memory at once */
};

/* Lets a creep that lies exactly on the budget pass. */
#define ROUNDING_SLACK 1e-12

/* One series along the span, with a point for each commit, oldest first, and one for the revision. */
struct drifting {
	struct judging *judging;
	const commit_list *span;
	const struct judged_series *series;
	size_t start; /* an allowance accepted what came before this point */
	double *values;
	bool *allowed; /* the step to this point does not count */
	allowance_list allowances;
};

static void drifting_free(struct drifting *drifting)
{
	free(drifting->values);
	free(drifting->allowed);
	array_free(&drifting->allowances);
}

/* The doubts of many paired results would add up to more than any budget. The value of a rematch is not of
 * the company that the history has. The count of a whole test grows with each case that it gains. */
static bool can_drift(const struct judging *judging, const struct result *result)
{
	const char *metric = result->series.metric;
	if ((metric_counts_instructions(metric) || metric_is_cost(metric)) &&
	    !text_ends_with(metric, REGION_SUFFIX) && judging->policy.drift > 0 &&
	    judging_has_cases(judging, &result->series))
		return false;
	return result->gated && result->paired.pairs == 0 && result->verdict == VERDICT_UNCHANGED &&
	       result->baseline_commit && result->company_doubt != COMPANY_REMATCHED;
}

void judging_list_drift_span(struct judging *judging)
{
	judging->judges_drift = false;
	judging->drift_span.measured.count = 0;
	ARRAY_FOREACH(result, &judging->judgement->results)
		judging->judges_drift |= judging->policy.drift > 0 && can_drift(judging, result);
	if (judging->judges_drift)
		judging_list_earlier(judging, judging->policy.drift_span, false, &judging->drift_span);
}

/* Measures the creep up to a point, and returns whether it is over the budget. */
static bool exceeds_budget(const struct drifting *drifting, size_t point, struct drift *ret)
{
	size_t start = drifting->start;
	drift_measure(drifting->values + start, drifting->allowed + start, point + 1 - start, ret);

	const struct window *window = drifting->series->window;
	if (window->sides == (ret->fraction > 0 ? WINDOW_DECREASES : WINDOW_INCREASES))
		return false;
	double size = fabs(ret->fraction);
	return size > drifting->judging->policy.drift + ROUNDING_SLACK &&
	       size > NOISE_DEVIATIONS * ret->noise && fabs(ret->to - ret->from) > window->floor;
}

/* An allowance takes its own step out of the drift. It accepts all the creep so far if it says so, or if that
 * is plainly what it is for: the step was inside the window, and the series over its budget. */
static void apply_allowance(struct drifting *drifting, struct allowance *allowance, size_t before,
			    size_t point)
{
	const struct allow_block *block = allowance->block;
	const struct measured_commit *commits = drifting->span->items;
	double from = drifting->values[before], to = drifting->values[point];
	struct allow_step step = judging_step_from(drifting->judging, &commits[before]);
	if (point < drifting->span->count)
		step.to = (ptrdiff_t)commits[point].depth;
	if (!allow_came_with(block->source, step))
		return;

	struct window_basis basis = { .baseline = from, .counts = drifting->series->counts };
	bool step_passed = window_judge(drifting->series->window, &basis, to).pass;
	struct drift drift;
	bool is_over = exceeds_budget(drifting, point, &drift);
	struct allow_step creep = { step.from, step.to, drift.fraction };
	step.change = change_fraction(from, to);
	if ((block->resets_drift || (is_over && step_passed)) && allow_covers(block, creep)) {
		drifting->start = point;
		allowance->used = true;
	} else if (allow_covers(block, step)) {
		drifting->allowed[point] = true;
	}
}

static void apply_allowances(struct drifting *drifting)
{
	const struct series *name = &drifting->series->result->series;
	allow_find(&drifting->judging->allowances, name, values_former_name(&drifting->judging->values, name),
		   &drifting->allowances);

	for (size_t before = 0, point = 1; point <= drifting->span->count; point++) {
		if (isnan(drifting->values[point]))
			continue;
		ARRAY_FOREACH(allowance, &drifting->allowances)
			if (!isnan(drifting->values[before]))
				apply_allowance(drifting, *allowance, before, point);
		before = point;
	}
}

static struct drift_contributor name_contributor(const struct drifting *drifting, struct drift_step step,
						 struct arena *arena)
{
	size_t point = drifting->start + step.index;
	const struct measured_commit now = { drifting->judging->revision.commit, "(this change)" };
	const struct measured_commit *commit =
		point < drifting->span->count ? &drifting->span->items[point] : &now;
	return (struct drift_contributor){ arena_strdup(arena, commit->commit),
					   arena_strdup(arena, commit->subject), step.fraction };
}

static void fail_result(const struct drifting *drifting, const struct drift *drift)
{
	struct arena *arena = &drifting->judging->judgement->arena;
	struct drift_contributor *contributors =
		arena_alloc(arena, DRIFT_CONTRIBUTORS, sizeof(*contributors));
	for (size_t i = 0; i < drift->n_contributors; i++)
		contributors[i] = name_contributor(drifting, drift->contributors[i], arena);

	size_t oldest = drifting->start;
	while (isnan(drifting->values[oldest]))
		oldest++;
	struct drift_finding finding = {
		.fraction = drift->fraction,
		.budget = drifting->judging->policy.drift,
		.from = drift->from,
		.since_commit = arena_strdup(arena, drifting->span->items[oldest].commit),
		.points = drift->points,
		.contributors = contributors,
		.n_contributors = drift->n_contributors,
	};
	struct result *result = drifting->series->result;
	result->drift = arena_copy(arena, &finding, 1, sizeof(finding));
	result->verdict = VERDICT_DRIFT;
	result->pass = false;
}

/* A step that the conditions made is no commit's doing. Where they are not known, as before an upgrade from
 * release 0.1.0, that is assumed of a step that is too large to be creep. So it is for a case that shares
 * its process, as a cost may have moved to it from another. */
static void excuse_other_conditions(struct drifting *drifting, const struct conditions *const *history)
{
	const struct comparison *comparison = drifting->series->comparison;
	const struct conditions *before = NULL;
	struct window_basis basis = { .counts = drifting->series->counts };
	for (size_t point = 0; point <= drifting->span->count; point++) {
		const struct conditions *now =
			point < drifting->span->count ? history[point] : comparison->actual.from.conditions;
		double value = drifting->values[point];
		if (isnan(value))
			continue;
		enum fit fit =
			now == before
				? FIT_ALIKE
				: fit_of(before, now,
					 metric_sensitivity(comparison->series.metric, &comparison->form));
		struct window_outcome step = window_judge(drifting->series->window, &basis, value);
		drifting->allowed[point] =
			fit == FIT_UNLIKE || (fit == FIT_UNKNOWN && !step.pass) ||
			(step.verdict != VERDICT_UNCHANGED &&
			 (conditions_include(now, TAG_COMPANY) || !conditions_share_company(before, now)));
		before = now;
		basis.baseline = value;
	}
}

static void judge_series(struct drifting *drifting, const struct judged_series *series,
			 const struct value_rows *history, size_t row)
{
	size_t last = drifting->span->count;
	memcpy(drifting->values, history->values + row * last, last * sizeof(*history->values));
	drifting->values[last] = (double)series->result->actual;
	memset(drifting->allowed, 0, (last + 1) * sizeof(*drifting->allowed));
	drifting->series = series;
	drifting->start = 0;
	excuse_other_conditions(drifting, history->conditions + row * last);
	apply_allowances(drifting);

	struct drift drift;
	if (exceeds_budget(drifting, last, &drift))
		fail_result(drifting, &drift);
}

/* Judges count series from first on. */
static int judge_slice(struct drifting *drifting, const struct judged_series *first, size_t count,
		       struct diag *diag)
{
	AUTO_ARRAY series_list wanted = { 0 };
	for (const struct judged_series *series = first; series < first + count; series++)
		if (can_drift(drifting->judging, series->result))
			ARRAY_PUSH(&wanted, comparison_wanted(series->comparison));
	if (wanted.count == 0)
		return 0;

	size_t row = 0;
	AUTO_VALUE_ROWS struct value_rows history = { 0 };
	TRY(values_read(&drifting->judging->values, &wanted, drifting->span, &history, diag));
	for (const struct judged_series *series = first; series < first + count; series++)
		if (can_drift(drifting->judging, series->result))
			judge_series(drifting, series, &history, row++);
	return 0;
}

int judging_apply_drift(struct judging *judging, struct diag *diag)
{
	const commit_list *span = &judging->drift_span.measured;
	if (span->count == 0)
		return 0;

	AUTO(drifting_free) struct drifting drifting = { judging, span };
	drifting.values = memory_alloc(span->count + 1, sizeof(*drifting.values));
	drifting.allowed = memory_alloc(span->count + 1, sizeof(*drifting.allowed));
	size_t slice = MOST_VALUES / span->count + 1, count = judging->series.count;
	for (size_t first = 0; first < count; first += slice)
		TRY(judge_slice(&drifting, judging->series.items + first, MIN(slice, count - first), diag));
	return 0;
}
