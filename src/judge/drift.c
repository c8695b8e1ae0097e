/* drift.c: failing a series that has crept past its budget in steps that each passed. */
#include <math.h>
#include <string.h>

#include "judge/judging.h"
#include "stats/drift.h"
#include "util/text.h"

enum {
	NOISE_DEVIATIONS = 3,  /* a creep smaller than so many is chance */
	MOST_VALUES = 1 << 20, /* in memory at once */
};

/* Lets a creep that lies exactly on the budget pass. */
#define ROUNDING_SLACK 1e-12

/* One series along the span, oldest first. Its last point is the judged revision. */
struct track {
	const struct subject *subject;
	struct result *result;
	size_t count;
	size_t start; /* an allowance accepted what came before */
	double *values;
	bool *allowed; /* the step to this point does not count */
	allowance_list allowances;
};

static void track_free(struct track *track)
{
	free(track->values);
	free(track->allowed);
	array_free(&track->allowances);
}

static bool can_drift(const struct result *result)
{
	return result->gated && result->verdict == VERDICT_UNCHANGED && result->baseline_commit;
}

int judging_open_drift_span(struct judging *judging, struct diag *diag)
{
	bool any = false;
	ARRAY_FOREACH(result, &judging->judgement->results)
		any |= can_drift(result);
	if (!any || judging->policy.drift == 0)
		return 0;

	struct timeline_options options = { .search = judging->search };
	options.search.max_depth = judging->policy.drift_span;
	return timeline_open(judging->store, judging->project->git, &judging->revision, &options,
			     &judging->drift_span, diag);
}

/* Measures the creep up to a point. Returns whether it is over the budget, or a negative errno. */
static int exceeds_budget(const struct judging *judging, const struct track *track, size_t point,
			  struct drift *ret)
{
	drift_measure(track->values + track->start, track->allowed + track->start, point + 1 - track->start,
		      ret);

	const struct window *window = track->subject->window;
	if (window->sides == (ret->fraction > 0 ? WINDOW_DECREASES : WINDOW_INCREASES))
		return 0;
	double size = fabs(ret->fraction);
	return size > judging->policy.drift + ROUNDING_SLACK && size > NOISE_DEVIATIONS * ret->noise &&
	       fabs(ret->to - ret->from) > window->floor;
}

/* Whether the allowance came after one point, and no later than another. */
static bool lies_between(const struct judging *judging, const struct allowance *allowance, size_t before,
			 size_t point)
{
	const struct timeline *span = &judging->drift_span;
	size_t first = allowance->block->source->first_baseline;
	return first <= judging_baseline_number(judging, span->commits.items[before].commit) &&
	       (point == span->commits.count ||
		first > judging_baseline_number(judging, span->commits.items[point].commit));
}

/* An allowance takes its own step out of the drift. It accepts all the creep so far if it says so, or if that
 * is plainly what it is for: the step was inside the window, and the series over its budget. */
static int apply_allowance(const struct judging *judging, struct track *track, struct allowance *allowance,
			   size_t before, size_t point)
{
	const struct allow_block *block = allowance->block;
	double from = track->values[before], to = track->values[point];
	struct window_basis basis = { .baseline = from, .counts = track->subject->counts };
	bool step_passed = window_judge(track->subject->window, &basis, to).pass;

	struct drift drift;
	int over = exceeds_budget(judging, track, point, &drift);
	TRY(over);
	if ((block->resets_drift || (over && step_passed)) && allow_covers(block, drift.fraction)) {
		track->start = point;
		allowance->excused = true;
	} else if (allow_covers(block, (to - from) / fabs(from))) {
		track->allowed[point] = true;
	}
	return 0;
}

static int apply_allowances(const struct judging *judging, struct track *track)
{
	allow_find(&judging->allowances, &track->result->series, &track->allowances);

	for (size_t before = 0, point = 1; point < track->count; point++) {
		if (isnan(track->values[point]))
			continue;
		ARRAY_FOREACH(allowance, &track->allowances)
			if (!isnan(track->values[before]) && lies_between(judging, *allowance, before, point))
				TRY(apply_allowance(judging, track, *allowance, before, point));
		before = point;
	}
	return 0;
}

static void name_contributor(struct judging *judging, size_t point, struct drift_contributor *ret)
{
	const struct timeline *span = &judging->drift_span;
	bool is_judged_revision = point == span->commits.count;
	ret->commit = is_judged_revision ? judging->revision.commit : span->commits.items[point].commit;
	ret->subject = is_judged_revision ? "(this change)" : span->commits.items[point].subject;
	arena_keep(&judging->judgement->arena, &ret->commit);
	arena_keep(&judging->judgement->arena, &ret->subject);
}

static void fail_result(struct judging *judging, const struct track *track, const struct drift *drift)
{
	struct arena *arena = &judging->judgement->arena;
	struct drift_finding *finding = arena_alloc(arena, 1, sizeof(*finding));
	struct drift_contributor *contributors =
		arena_alloc(arena, DRIFT_CONTRIBUTORS, sizeof(*contributors));

	for (size_t i = 0; i < drift->n_contributors; i++) {
		contributors[i].fraction = drift->contributors[i].fraction;
		name_contributor(judging, track->start + drift->contributors[i].index, &contributors[i]);
	}
	size_t oldest = track->start;
	while (isnan(track->values[oldest]))
		oldest++;
	*finding = (struct drift_finding){
		.fraction = drift->fraction,
		.budget = judging->policy.drift,
		.from = drift->from,
		.since_commit = judging->drift_span.commits.items[oldest].commit,
		.points = drift->points,
		.contributors = contributors,
		.n_contributors = drift->n_contributors,
	};
	track->result->drift = finding;
	track->result->verdict = VERDICT_DRIFT;
	track->result->pass = false;
	arena_keep(arena, &finding->since_commit);
}

static int judge_track(struct judging *judging, struct track *track, const double *history)
{
	size_t last = track->count - 1;
	memcpy(track->values, history, last * sizeof(*history));
	track->values[last] = (double)track->result->actual;
	memset(track->allowed, 0, track->count * sizeof(*track->allowed));
	track->start = 0;
	TRY(apply_allowances(judging, track));

	struct drift drift;
	int over = exceeds_budget(judging, track, last, &drift);
	if (over > 0)
		fail_result(judging, track, &drift);
	return 0;
}

/* Judges the results from first up to end. */
static int judge_slice(struct judging *judging, size_t first, size_t end, struct diag *diag)
{
	struct result *results = judging->judgement->results.items;
	AUTO_ARRAY timeline_series_list series = { 0 };
	for (size_t i = first; i < end; i++) {
		const struct pair *pair = judging->subjects.items[i].pair;
		if (can_drift(&results[i]))
			ARRAY_PUSH(&series,
				   ((struct timeline_series){ pair->series, pair->unit, pair->user_only }));
	}
	if (series.count == 0)
		return 0;

	size_t n_commits = judging->drift_span.commits.count;
	AUTO_FREE double *history = memory_alloc(series.count * n_commits, sizeof(*history));
	AUTO(track_free)
	struct track track = {
		.count = n_commits + 1,
		.values = memory_alloc(n_commits + 1, sizeof(double)),
		.allowed = memory_alloc(n_commits + 1, sizeof(bool)),
	};
	TRY(timeline_read(&judging->drift_span, series.items, series.count, history, diag));

	for (size_t i = first, row = 0; i < end; i++) {
		track.subject = &judging->subjects.items[i];
		track.result = &results[i];
		if (can_drift(track.result))
			TRY(judge_track(judging, &track, history + n_commits * row++));
	}
	return 0;
}

int judging_apply_drift(struct judging *judging, struct diag *diag)
{
	size_t n_commits = judging->drift_span.commits.count, count = judging->subjects.count;
	if (n_commits == 0)
		return 0;
	size_t slice = MOST_VALUES / n_commits + 1;
	for (size_t first = 0; first < count; first += slice)
		TRY(judge_slice(judging, first, first + slice < count ? first + slice : count, diag));
	return 0;
}
