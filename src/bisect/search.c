/* search.c: a binary search for the step at which the series crosses the level halfway between its two ends.
 * It prefers commits that have a value to those that need a build, and takes more samples wherever noise
 * leaves the answer in doubt. */
#include "bisect/search.h"

#include <math.h>
#include <sys/param.h>

#include "baseline/unsteady.h"
#include "counter/counter.h"
#include "display/human.h"
#include "model/unit.h"
#include "model/verdict.h"
#include "util/text.h"

enum {
	NOISY_BATCH = 5, /* the samples that one build of a noisy series gives */
	TRIAL_BATCH = 2, /* enough to learn whether a series is noisy */
	/* Another folder or environment moves a count of instructions by about this much. */
	INSTRUCTIONS_FLOOR = 1000,
};

#define LEAST_FRACTION 0.001 /* of a change between the ends */
#define SURE_ERRORS 3.0      /* standard errors, for a difference to be believed */
#define MEDIAN_ERROR 1.25    /* a median's standard error, over a mean's */
#define NOTABLE_NOISE 0.1L   /* of the whole change, for a count of instructions to be repeated */
#define MOST_SHARE 0.8L      /* of the whole change, for one step to be the answer */
#define NOTABLE_SHARE 0.2L   /* for a step to be worth narrowing down */

static bool has_value(const struct bisection *search, size_t depth)
{
	return !isnan(commit_at(search, depth)->value);
}

const struct bisect_commit *search_find_noisiest(const struct bisection *search)
{
	const struct bisect_commit *noisiest = commit_at(search, 0);
	ARRAY_FOREACH(commit, &search->commits->list)
		if (!isnan(commit->value) && spread_width(commit->spread) > spread_width(noisiest->spread))
			noisiest = commit;
	return noisiest;
}

/* Whether the same work always gives the series the same value, or nearly so. */
static bool is_of_work(const struct bisection *search)
{
	const char *metric = search->commits->series.metric;
	return metric_counts_instructions(metric) || metric_is_cost(metric);
}

/* A count that follows a seed jumps between a few levels, and a handful of samples often misses some of them.
 * So it is given the widest spread that any commit has shown, whether or not a counter saw the seed. It is 0
 * for any other series. */
static quantity reach_of_seeds(const struct bisection *search)
{
	return is_of_work(search) ? spread_width(search_find_noisiest(search)->spread) : 0;
}

/* Nearly every count of instructions wavers a little, which is not worth more samples of a large change. */
static bool is_noisy(const struct bisection *search)
{
	const struct bisect_commits *commits = search->commits;
	quantity probe = 1;
	if (!commits->series.metric)
		return false;
	if (metric_counts_instructions(commits->series.metric)) {
		quantity noise = fmaxl(commits->noise, reach_of_seeds(search));
		return search->good > 0 && noise > INSTRUCTIONS_FLOOR &&
		       noise > NOTABLE_NOISE * fabsl(commit_at(search, 0)->value -
						     commit_at(search, search->good)->value);
	}
	return commits->noise > 0 || reach_of_seeds(search) > 0 ||
	       (commits->form.unit && unit_convert(&probe, commits->form.unit, UNIT_NS));
}

static quantity error_at(const struct bisection *search, size_t depth)
{
	if (search->commits->is_paired)
		return commit_at(search, depth)->error;
	quantity noise = isnan(search->commits->noise) ? 0 : search->commits->noise;
	return MEDIAN_ERROR * noise / sqrtl(commit_at(search, depth)->n_samples);
}

/* The least difference between two commits that can be believed. */
static quantity doubt_between(const struct bisection *search, size_t a, size_t b)
{
	return fmaxl(SURE_ERRORS * hypotl(error_at(search, a), error_at(search, b)), reach_of_seeds(search));
}

bool search_differs(const struct bisection *search, size_t a, size_t b, double fraction)
{
	quantity size = fabsl(commit_at(search, a)->value - commit_at(search, b)->value);
	if (metric_counts_instructions(search->commits->series.metric) && size <= INSTRUCTIONS_FLOOR &&
	    commit_at(search, a)->tree->was_built != commit_at(search, b)->tree->was_built)
		return false;
	return size > fraction * fabsl(commit_at(search, a)->value) && size > doubt_between(search, a, b);
}

static int batch_size(const struct bisection *search)
{
	const struct bisect_commits *commits = search->commits;
	bool is_unknown = commits->series.metric && !metric_counts_instructions(commits->series.metric) &&
			  isnan(commits->noise);
	return (int)MIN(search->most_samples, is_noisy(search) ? NOISY_BATCH : is_unknown ? TRIAL_BATCH : 1U);
}

/* A commit that gives no value is skipped, unless the search cannot do without it. */
static int measure(struct bisection *search, size_t depth, size_t n_left, struct diag *diag)
{
	struct bisect_commit *commit = commit_at(search, depth);
	bool is_needed = (depth == 0 || depth == search->good) && !has_value(search, depth);
	char text[HUMAN_TEXT_MAX];

	fprintf(stderr, "Measuring %.*s%s", GIT_SHORT_LENGTH, commit->name,
		has_value(search, depth) ? " again" : "");
	if (n_left > 1)
		fprintf(stderr, " (%zu commits left, about %.0f to measure)", n_left,
			ceil(log2((double)n_left)));
	fputc('\n', stderr);

	search->commits->suspects_clock =
		is_noisy(search) && is_of_work(search) && noise_is_out_of_sight(search->commits->telling);
	int result = commits_measure(search->commits, depth, batch_size(search), !is_needed, diag);

	/* A stored count is worth using even where nothing tells how to measure it again. */
	if (result < 0 && result != -EINTR && has_value(search, depth) &&
	    metric_counts_instructions(search->commits->series.metric))
		result = -ENOEXEC;
	if (result >= 0 && has_value(search, depth))
		fprintf(stderr, "  %s\n", human_quantity(text, commit->value, search->commits->form.unit));
	if (result < 0 && (result != -ENOEXEC || is_needed))
		diag_prefix(diag, "at %.*s", GIT_SHORT_LENGTH, commit->name);
	if (result != -ENOEXEC || is_needed)
		return result;

	commit->tree->exhausted = true;
	commit->tree->skipped = !has_value(search, depth);
	fprintf(stderr, "  %s: %s\n", commit->tree->skipped ? "skipped" : "no more samples",
		text_escape(text, sizeof(text), diag->cause));
	return commits_remember_skipped(search->commits, false, diag);
}

int search_measure_bad(struct bisection *search, struct diag *diag)
{
	return has_value(search, 0) ? 0 : measure(search, 0, 0, diag);
}

/* With one sample at each commit, an unsteady test would get some commit blamed for its noise, and no counter
 * sees every cause of that. So the bad end is measured a few more times. If that cannot be done, the stored
 * values still give an answer. */
static int try_noise(struct bisection *search, struct diag *diag)
{
	struct bisect_commits *commits = search->commits;
	struct bisect_commit *bad = commit_at(search, 0);
	size_t wanted = MIN(search->most_samples, NOISY_BATCH);
	double change = change_fraction(commit_at(search, search->good)->value, bad->value);
	if (search->tried_noise || commits->is_paired || is_noisy(search) || bad->tree->exhausted ||
	    bad->n_attempts >= wanted || !(fabs(change) > LEAST_FRACTION && fabs(change) < NOISE_USUAL_REACH))
		return 0;

	/* Runs made here say nothing about the noise of values that another tool has measured. */
	if (!commits->telling || !counter_named(commits->telling->counter))
		return 0;

	fprintf(stderr, "Measuring %.*s again, to learn how noisy the test is\n", GIT_SHORT_LENGTH,
		bad->name);
	search->tried_noise = true;

	/* A seed from the clock may be hidden from the counter, and the value may be of this very second. */
	if (bad->tree->was_built && is_of_work(search) && noise_is_out_of_sight(commits->telling))
		noise_wait_for_new_seed();
	int result = commits_measure(commits, 0, (int)(wanted - bad->n_attempts), true, diag);
	bad->tree->exhausted = result < 0;
	return result == -EINTR ? result : 0;
}

static bool can_take_more(const struct bisection *search, size_t depth)
{
	const struct bisect_commit *commit = commit_at(search, depth);

	/* More samples make an error smaller, but not a spread. */
	size_t most =
		reach_of_seeds(search) > 0 ? MIN(search->most_samples, NOISY_BATCH) : search->most_samples;
	return is_noisy(search) && !search->commits->is_paired && !commit->tree->exhausted &&
	       commit->n_samples < most;
}

/* Takes samples until the two differ for sure, or there can be no more. Returns 1 if it took any. */
static int confirm(struct bisection *search, size_t a, size_t b, struct diag *diag)
{
	for (int took = 0;; took = 1) {
		bool a_is_next = can_take_more(search, a) &&
				 (!can_take_more(search, b) ||
				  commit_at(search, a)->n_samples <= commit_at(search, b)->n_samples);
		size_t depth = a_is_next ? a : b;
		if (!can_take_more(search, depth) ||
		    (commit_at(search, depth)->n_samples >= NOISY_BATCH && search_differs(search, a, b, 0)))
			return took;
		TRY(measure(search, depth, 0, diag));
	}
}

/* Finds the depth strictly inside that is nearest the middle: a measured one if there is any. */
static bool find_middle(const struct bisection *search, const struct bisect_step *step, size_t *ret)
{
	size_t best_cost = SIZE_MAX;
	size_t middle = (step->older + step->newer) / 2;
	for (size_t depth = step->newer + 1; depth < step->older; depth++) {
		size_t cost = MAX(depth, middle) - MIN(depth, middle) +
			      (has_value(search, depth) ? 0 : step->older);
		if (cost < best_cost &&
		    (has_value(search, depth) || !commit_at(search, depth)->tree->skipped)) {
			best_cost = cost;
			*ret = depth;
		}
	}
	return best_cost != SIZE_MAX;
}

/* Imported values may have no command behind them, and what they show is still worth telling. */
static int measure_inside(struct bisection *search, size_t depth, const struct bisect_step *step,
			  struct diag *diag)
{
	int result = measure(search, depth, step->older - step->newer, diag);
	if (result < 0 && result != -EINTR)
		fprintf(stderr, "The values so far put the change in %.*s..%.*s.\n", GIT_SHORT_LENGTH,
			commit_at(search, step->older)->name, GIT_SHORT_LENGTH,
			commit_at(search, step->newer)->name);
	return result;
}

/* Shrinks the step to where the series crosses the level halfway between its ends. */
static int narrow(struct bisection *search, struct bisect_step *step, struct diag *diag)
{
	quantity from = commit_at(search, step->older)->value;
	quantity level = (from + commit_at(search, step->newer)->value) / 2;

	/* A measurement can show that the ends had other conditions, and so leave them without values. */
	for (size_t depth; has_value(search, step->older) && has_value(search, step->newer) &&
			   find_middle(search, step, &depth);) {
		const struct bisect_commit *commit = commit_at(search, depth);
		if (!has_value(search, depth) ||
		    (can_take_more(search, depth) &&
		     fabsl(commit->value - level) < SURE_ERRORS * error_at(search, depth)))
			TRY(measure_inside(search, depth, step, diag));
		else if ((commit->value < level) == (from < level))
			step->older = depth;
		else
			step->newer = depth;
	}
	step->change = commit_at(search, step->newer)->value - commit_at(search, step->older)->value;
	return 0;
}

static quantity share_of(const struct bisection *search, const struct bisect_step *step)
{
	return step->change / (commit_at(search, 0)->value - commit_at(search, search->good)->value);
}

static int compare_steps(const void *a, const void *b)
{
	const struct bisect_step *left = a;
	const struct bisect_step *right = b;
	quantity excess = fabsl(right->change) - fabsl(left->change);
	if (excess == 0)
		excess = (quantity)right->older - (quantity)left->older;
	return (excess > 0) - (excess < 0);
}

/* Lists the steps that go the way of the whole change. */
static void list_steps(struct bisection *search)
{
	search->steps.count = 0;
	for (size_t newer = 0, older = 1; older <= search->good; older++) {
		if (!has_value(search, older))
			continue;
		struct bisect_step step = {
			older, newer, commit_at(search, newer)->value - commit_at(search, older)->value
		};
		if (share_of(search, &step) > 0)
			ARRAY_PUSH(&search->steps, step);
		newer = older;
	}
	ARRAY_SORT(&search->steps, compare_steps);
}

/* Narrows the largest notable step that spans several commits. Returns 1, or 0 if there is none. */
static int narrow_another(struct bisection *search, struct diag *diag)
{
	size_t depth;
	list_steps(search);
	ARRAY_FOREACH(step, &search->steps) {
		if (share_of(search, step) >= NOTABLE_SHARE &&
		    search_differs(search, step->older, step->newer, 0) &&
		    find_middle(search, step, &depth)) {
			TRY(narrow(search, step, diag));
			return 1;
		}
	}
	return 0;
}

static int conclude(struct bisection *search, const struct bisect_step *found, struct diag *diag)
{
	quantity doubt = doubt_between(search, found->older, found->newer);
	struct bisect_step at_most = { .change = found->change + copysignl(doubt, found->change) };

	if (share_of(search, &at_most) >= MOST_SHARE &&
	    (!is_noisy(search) || search_differs(search, found->older, found->newer, 0))) {
		search->outcome = found->older - found->newer == 1 ? BISECT_FOUND : BISECT_RANGE;
		ARRAY_PUSH(&search->steps, *found);
		return 0;
	}

	search->outcome = BISECT_SPREAD;
	search->stopped_by_noise = share_of(search, &at_most) >= MOST_SHARE || doubt >= fabsl(found->change);
	int result;
	while ((result = narrow_another(search, diag)) > 0)
		continue;
	return result;
}

int search_run(struct bisection *search, struct diag *diag)
{
	/* More samples can move a value to the other side, and a first measurement can discredit what was
	 * stored. So the search is made until neither happens. */
	struct bisect_step step;
	for (int took = 1; took > 0;) {
		size_t n_dropped = search->commits->n_dropped;
		TRY(search_measure_bad(search, diag));
		if (!has_value(search, search->good))
			TRY(measure(search, search->good, 0, diag));
		TRY(try_noise(search, diag));
		if (search->commits->n_dropped == n_dropped)
			TRY(confirm(search, search->good, 0, diag));
		if (search->commits->n_dropped > n_dropped)
			continue;
		double least = search->commits->is_paired ? PAIRED_LEAST_FRACTION : LEAST_FRACTION;
		if (!search_differs(search, search->good, 0, least)) {
			search->outcome = BISECT_SAME;
			search->stopped_by_noise = doubt_between(search, search->good, 0) >
						   least * fabsl(commit_at(search, search->good)->value);
			return 0;
		}
		step = (struct bisect_step){ .older = search->good };
		TRY(narrow(search, &step, diag));
		TRY(took = search->commits->n_dropped > n_dropped
				   ? 1
				   : confirm(search, step.older, step.newer, diag));
	}
	return conclude(search, &step, diag);
}
