/* digest.c: one pass over the results ranks each series and adds it to the totals. Within a rank, regressions
 * come first, and larger changes before smaller ones. */
#include "report/digest.h"

#include <math.h>
#include <string.h>

#include "util/keyset.h"
#include "util/text.h"

/* A regression comes before a failure to measure, and that before an improvement. */
enum {
	IMPROVEMENT_ORDER = 2
};
static const int verdict_order[VERDICT_COUNT] = {
	[VERDICT_INCREASE] = 0, [VERDICT_DRIFT] = 0, [VERDICT_UNMEASURED] = 1, [VERDICT_DECREASE] = 0,
	[VERDICT_MISSING] = 3,  [VERDICT_NEW] = 4,   [VERDICT_UNCHANGED] = 5,  [VERDICT_INCONCLUSIVE] = 1,
};

bool digest_is_compared(const struct result *result)
{
	return result->verdict != VERDICT_NEW && result->verdict != VERDICT_MISSING &&
	       result->verdict != VERDICT_UNMEASURED && result->verdict != VERDICT_INCONCLUSIVE;
}

static double size_of_change(const struct result *result)
{
	double size = result_change(result);
	if (isnan(size) && result->actual > result->upper)
		size = (double)((result->actual - result->upper) / result->upper);
	return isnan(size) ? 0 : fabs(size);
}

static enum rank rank_of(const struct result *result, double size)
{
	if (!result->pass)
		return RANK_FAILED;
	if (result->verdict == VERDICT_NEW || result->verdict == VERDICT_MISSING)
		return RANK_ONE_SIDED;
	if (result->verdict != VERDICT_UNCHANGED || result->flaky || result->unsteady)
		return RANK_NOTED;
	if (size == 0)
		return RANK_STILL;
	return result->gated ? RANK_MOVED : RANK_UNGATED;
}

static bool shares_reason(const struct result *a, const struct result *b)
{
	return b && a->verdict == b->verdict && a->why && text_equal(a->why, b->why) &&
	       text_equal(a->series.test, b->series.test) && text_equal(a->series.way, b->series.way) &&
	       text_equal(a->series.env, b->series.env);
}

int digest_compare(const void *left, const void *right)
{
	const struct ranked *a = left;
	const struct ranked *b = right;

	if (a->rank != b->rank)
		return (int)a->rank - (int)b->rank;
	if (a->order != b->order)
		return a->order - b->order;
	if (a->size != b->size)
		return a->size > b->size ? -1 : 1;
	return (a->result > b->result) - (a->result < b->result);
}

static int compare_metrics(const void *left, const void *right)
{
	const struct metric_summary *a = left;
	const struct metric_summary *b = right;
	return a->gated != b->gated ? b->gated - a->gated : strcmp(a->metric, b->metric);
}

static void add_to_summary(struct digest *digest, struct keyset *metrics, const struct result *result)
{
	double deviation = result_deviation(result);
	if (isnan(deviation))
		return;

	size_t index;
	if (keyset_add(metrics, result->series.metric, &index)) {
		struct metric_summary first = { result->series.metric, .minimum = deviation,
						.maximum = deviation };
		ARRAY_PUSH(&digest->metrics, first);
	}

	struct metric_summary *summary = &digest->metrics.items[index];
	summary->gated |= result->gated;
	summary->has_left_window |= result_can_be_allowed(result);
	summary->compared++;
	summary->minimum = fmin(summary->minimum, deviation);
	summary->maximum = fmax(summary->maximum, deviation);
	if (deviation == 0 || (result->actual > 0 && result->expected > 0)) {
		summary->log_sum += deviation == 0 ? 0 : (double)logl(result->actual / result->expected);
		summary->n_ratios++;
	}
}

static void add_distinct(string_list *list, struct keyset *seen, const char *text)
{
	if (!text || (list->count > 0 && text_equal(text, list->items[list->count - 1])))
		return;
	if (keyset_add(seen, text, NULL))
		string_list_add(list, text);
}

static void compare_names(struct digest *digest, const struct series *first, const struct series *series)
{
	size_t phase_length = metric_name(first->metric) - first->metric;

	digest->several_envs |= !text_equal(first->env, series->env);
	digest->several_ways |= !text_equal(first->way, series->way);
	digest->several_phases |=
		phase_length == 0 || strncmp(first->metric, series->metric, phase_length) != 0;
}

static void add_notices(struct digest *digest, bool warnings)
{
	ARRAY_FOREACH(notice, &digest->judgement->notices)
		if (notice->warning == warnings)
			ARRAY_PUSH(&digest->notices, notice);
}

void digest_make(struct digest *digest, const struct judgement *judgement)
{
	AUTO_KEYSET struct keyset metrics = { 0 };
	AUTO_KEYSET struct keyset counters = { 0 };
	AUTO_KEYSET struct keyset baselines = { 0 };

	const struct result *unmeasured = NULL; /* the last one so far */

	digest->judgement = judgement;
	ARRAY_RESERVE(&digest->worst_first, judgement->results.count);
	ARRAY_FOREACH(result, &judgement->results) {
		double size = size_of_change(result);
		int order = result_is_better(result) ? IMPROVEMENT_ORDER : verdict_order[result->verdict];
		struct ranked ranked = { result, rank_of(result, size), order, size };
		ranked.repeats_reason = result->pass && shares_reason(result, unmeasured);
		if (ranked.repeats_reason)
			ranked.rank = RANK_ONE_SIDED;
		if (result->verdict == VERDICT_UNMEASURED || result->verdict == VERDICT_INCONCLUSIVE)
			unmeasured = result;

		ARRAY_PUSH(&digest->worst_first, ranked);
		digest->by_rank[ranked.rank]++;
		digest->by_verdict[result->verdict]++;
		digest->compared += digest_is_compared(result);
		digest->ungated += result->verdict == VERDICT_UNCHANGED && !result->gated;
		digest->allowed += result->allowed;
		digest->has_pairs |= result->paired.pairs > 0;
		digest->is_explained |= !result->pass && result->causes && result->causes->count > 0;
		compare_names(digest, &judgement->results.items[0].series, &result->series);
		add_to_summary(digest, &metrics, result);
		add_distinct(&digest->counters, &counters, result->counter);
		add_distinct(&digest->baselines, &baselines, result->baseline_commit);
	}

	ARRAY_FOREACH(summary, &digest->metrics)
		summary->geometric_mean =
			summary->n_ratios ? expm1(summary->log_sum / summary->n_ratios) : NAN;
	ARRAY_SORT(&digest->metrics, compare_metrics);
	ARRAY_SORT(&digest->worst_first, digest_compare);
	add_notices(digest, true);
	add_notices(digest, false);
}

void digest_free(struct digest *digest)
{
	array_free(&digest->worst_first);
	array_free(&digest->metrics);
	array_free(&digest->notices);
	array_free(&digest->counters);
	array_free(&digest->baselines);
}
