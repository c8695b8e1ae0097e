/* wholes.c: under --full, a test that has cases is measured as a whole too, so that its start-up and its
 * shared fixtures are in some series. Its cases have verdicts of their own, though, and an added case must
 * fail nothing. So the whole passes if it is inside its window once the added cases and the rises of the
 * others are taken off. */
#include <math.h>

#include "judge/judging.h"
#include "util/text.h"

/* The times of cases are rough, and that of a new one comes from a single run, so each counts this often. */
#define TIME_FACTOR 2

/* What the cases of one test say about one of its metrics. */
struct share {
	quantity before;       /* the sum of their baselines */
	quantity rises;        /* of those that both sides have */
	quantity gone;         /* the baselines of those that have no value now */
	ARRAY(quantity) fresh; /* the values of the new ones */
	size_t n_before, n_gone;
	size_t n_new;    /* by their instructions, since a new case has no series of time */
	bool has_risen;  /* some case has risen out of a window, in any metric */
	bool lacks_time; /* some case that both sides have could not be timed */
};

static void share_free(struct share *share)
{
	array_free(&share->fresh);
}

static bool is_case_of(const struct series *series, const struct series *whole)
{
	return case_of_test(series->test, whole->test) && text_equal(series->way, whole->way) &&
	       text_equal(series->env, whole->env);
}

static void add_case(struct share *share, const struct result *whole, const struct result *result)
{
	share->has_risen |= result->verdict == VERDICT_INCREASE;
	share->n_new += result->verdict == VERDICT_NEW && metric_counts_instructions(result->series.metric);
	if (!text_equal(result->series.metric, whole->series.metric))
		return;
	if (isnan(result->actual)) {
		share->lacks_time |= metric_is_paired(result->series.metric);
	} else if (isnan(result->expected)) {
		ARRAY_PUSH(&share->fresh, result->actual);
	} else {
		share->before += result->expected;
		share->n_before++;
		share->rises += fmaxl(0, result->actual - result->expected);
	}
}

/* A shard has no results for the cases that are gone, so those are taken from the comparisons. */
static void add_if_gone(struct share *share, const struct result *whole, const struct comparison *comparison)
{
	if (!text_equal(comparison->series.metric, whole->series.metric) ||
	    comparison->actual.state == ACTUAL_MEASURED || isnan(comparison->baseline.value))
		return;
	share->before += comparison->baseline.value;
	share->gone += comparison->baseline.value;
	share->n_before++;
	share->n_gone++;
}

/* Both lists are sorted by name, so a test's cases come after it, among the names that start as its own does.
 */
static void find_share(const struct judging *judging, const struct result *whole, struct share *ret)
{
	const struct result *end = judging->judgement->results.items + judging->judgement->results.count;
	const comparison_list *all = &judging->comparisons.list;
	const struct series *name = &whole->series;

	for (const struct result *result = whole;
	     result < end && text_after_prefix(result->series.test, name->test); result++)
		if (result->owner && is_case_of(&result->series, name))
			add_case(ret, whole, result);
	for (const struct comparison *comparison = ARRAY_FIND(all, name, series_compare);
	     comparison && comparison < all->items + all->count &&
	     text_after_prefix(comparison->series.test, name->test);
	     comparison++)
		if (comparison->baseline.at && is_case_of(&comparison->series, name))
			add_if_gone(ret, whole, comparison);
}

/* A harness also works for each case outside it, to find it and to report it. How much is not known, so an
 * added case is granted as much as the others had on average. */
static quantity grant_outside(const struct result *whole, const struct share *share, size_t n_added)
{
	return fmaxl(0, whole->expected - share->before) * n_added / share->n_before;
}

static int compare_dearest_first(const void *left, const void *right)
{
	const quantity *a = left, *b = right;
	return (*a < *b) - (*a > *b);
}

/* A new case may be an old one under another name, and then has no verdict of its own. So only as many count
 * as added as the test has gained, and they are taken to be the dearest. */
static quantity grant_added(const struct result *whole, struct share *share)
{
	quantity all = 0, dearest = 0;

	if (share->fresh.count <= share->n_gone)
		return 0;
	size_t n_added = share->fresh.count - share->n_gone;
	ARRAY_SORT(&share->fresh, compare_dearest_first);
	for (size_t i = 0; i < share->fresh.count; i++) {
		all += share->fresh.items[i];
		dearest += i < n_added ? share->fresh.items[i] : 0;
	}
	return fmaxl(0, fminl(dearest, all - share->gone) + grant_outside(whole, share, n_added));
}

/* The whole is taken at the low end of its interval. */
static bool is_time_due_to_cases(const struct judged_series *series, const struct share *share)
{
	AUTO_ARENA struct arena arena = { 0 };
	const struct result *whole = series->result;

	if (!share->has_risen && share->n_new == 0)
		return false;
	quantity added = paired_tags_of(series->comparison->actual.from.conditions, &arena).added_ns;
	quantity granted = TIME_FACTOR * (share->rises + added) + grant_outside(whole, share, share->n_new);
	return share->lacks_time || whole->expected * (1 + whole->paired.low) - granted <= whole->upper;
}

static bool is_due_to_cases(const struct judging *judging, const struct judged_series *series)
{
	AUTO(share_free) struct share share = { 0 };
	const struct result *whole = series->result;

	find_share(judging, whole, &share);
	if (share.n_before == 0)
		return false;
	if (metric_is_paired(whole->series.metric))
		return is_time_due_to_cases(series, &share);
	return whole->actual - share.rises - grant_added(whole, &share) <= whole->upper;
}

/* A fixed budget is about the value itself. */
void judging_set_wholes_beside_cases(struct judging *judging)
{
	ARRAY_FOREACH(series, &judging->series) {
		struct result *result = series->result;
		if (result->verdict == VERDICT_INCREASE && !result->pass && !result->owner &&
		    !series->window->kind->standalone && !metric_is_of_compilation(result->series.metric) &&
		    !text_ends_with(result->series.metric, REGION_SUFFIX) && is_due_to_cases(judging, series))
			result->pass = result->overruled = result->is_due_to_cases = true;
	}
}
