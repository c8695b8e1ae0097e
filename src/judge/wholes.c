/* wholes.c: under --full, a test that has cases is measured as a whole too, so that its start-up and its
 * shared fixtures are in some series. Its cases have verdicts of their own, though, and a new case must fail
 * nothing. So the whole passes if it is inside its window once the new cases and the rises of the others are
 * taken off. */
#include <math.h>
#include <string.h>

#include "judge/judging.h"
#include "util/text.h"

/* What the cases of one test say about one of its metrics. */
struct share {
	quantity before; /* the sum of their baselines */
	quantity rises;  /* of those that both sides have */
	quantity gained; /* the new ones less those that are gone */
	size_t n_before;
	long n_gained;
	bool has_grown; /* some case is new, or has risen out of a window, in any metric */
};

static void add_case(struct share *share, const struct result *whole, const struct result *result)
{
	share->has_grown |=
		result->verdict == VERDICT_INCREASE ||
		(result->verdict == VERDICT_NEW && metric_counts_instructions(result->series.metric));
	if (!text_equal(result->series.metric, whole->series.metric))
		return;
	bool was_there = !isnan(result->expected), is_here = !isnan(result->actual);
	share->before += was_there ? result->expected : 0;
	share->n_before += was_there;
	share->n_gained += is_here - was_there;
	if (was_there && is_here)
		share->rises += fmaxl(0, result->actual - result->expected);
	else if (was_there || is_here)
		share->gained += is_here ? result->actual : -result->expected;
}

/* The results are sorted by name, so a test's cases come after it, among the names that start as its own
 * does. */
static struct share find_share(const struct judgement *judgement, const struct result *whole)
{
	const struct result *end = judgement->results.items + judgement->results.count;
	struct share share = { 0 };

	for (const struct result *result = whole;
	     result < end && text_after_prefix(result->series.test, whole->series.test); result++)
		if (text_equal(result->owner, whole->series.test) &&
		    text_equal(result->series.way, whole->series.way) &&
		    text_equal(result->series.env, whole->series.env))
			add_case(&share, whole, result);
	return share;
}

/* A harness also works for each case outside it, to find it and to report it. How much is not known, so a new
 * case is granted as much as the others had on average. Times are too rough to be added up. */
static bool is_due_to_cases(const struct result *whole, struct share share)
{
	if (share.n_before == 0)
		return false;
	if (metric_is_paired(whole->series.metric))
		return share.has_grown;

	quantity outside = fmaxl(0, whole->expected - share.before);
	quantity gained = share.gained + outside * share.n_gained / share.n_before;
	return whole->actual - share.rises - fmaxl(0, gained) <= whole->upper;
}

/* A fixed budget is about the value itself. */
void judging_set_wholes_beside_cases(struct judging *judging)
{
	ARRAY_FOREACH(series, &judging->series) {
		struct result *result = series->result;
		if (result->verdict == VERDICT_INCREASE && !result->pass && !result->owner &&
		    !series->window->kind->standalone && !metric_is_of_compilation(result->series.metric) &&
		    !text_ends_with(result->series.metric, REGION_SUFFIX) &&
		    is_due_to_cases(result, find_share(judging->judgement, result)))
			result->pass = result->overruled = result->is_due_to_cases = true;
	}
}
