/* company.c: the first case that uses something may pay for setting it up, so a case can move because others
 * came, went or changed. This finds the cases that have left their window and may have done so for that
 * reason. gate measures them again on both sides in the same company, and that rematch then gives the
 * verdict. A fall is doubted as much as a rise, since a cost that has moved away can hide a regression. */
#include <math.h>

#include "judge/judging.h"
#include "util/text.h"

static struct window_outcome judge_move(const struct judged_series *series)
{
	const struct comparison *comparison = series->comparison;
	struct window_basis basis = { comparison->baseline.value, series->counts, series->learned };
	return window_judge(series->window, &basis, comparison->actual.value);
}

/* A fixed budget is about the value itself, and both sides of a paired result have run in one company. */
static bool is_judged_by_move(const struct judged_series *series)
{
	const struct comparison *comparison = series->comparison;
	return comparison->baseline.at && comparison->actual.state == ACTUAL_MEASURED &&
	       !series->window->kind->standalone && comparison_is_of_case(comparison) &&
	       !metric_is_paired(comparison->series.metric);
}

/* Among few others, a case may pay for a set-up that it is spared in its suite, and a percentage of that
 * would let a real rise pass. So the value from the suite then stays, and the rematch tells how much of its
 * rise is the case's own. */
static void take_rematch(struct judging *judging, struct judged_series *series)
{
	struct comparison *taken =
		arena_copy(&judging->comparisons.arena, series->comparison, 1, sizeof(*taken));
	const struct rematch *rematch = taken->baseline.rematch;
	quantity rise = rematch->actual.value - rematch->baseline.value;

	if (rise > 0 && taken->actual.value > taken->baseline.value &&
	    taken->actual.value < rematch->actual.value) {
		taken->baseline.value = fmaxl(taken->baseline.value, taken->actual.value - rise);
		taken->baseline.rival = NAN;
	} else {
		const char *former_name = taken->baseline.former_name;
		taken->actual = rematch->actual;
		taken->baseline = rematch->baseline;
		taken->baseline.former_name = former_name;
	}
	series->comparison = taken;
	series->learned = NULL;
	series->company_doubt = COMPANY_REMATCHED;
}

/* For each company and metric, the sum of what its cases have lost. */
struct falls {
	struct keyset keys;
	ARRAY(quantity) sums;
	struct arena arena;
};

static void falls_free(struct falls *falls)
{
	keyset_free(&falls->keys);
	array_free(&falls->sums);
	arena_free(&falls->arena);
}

/* The pointer holds until the next call. */
static quantity *fall_beside(struct falls *falls, const struct comparison *comparison)
{
	const struct series *name = &comparison->series;
	const char *company = conditions_get(conditions_text(comparison->actual.from.conditions), TAG_COMPANY,
					     &falls->arena);
	size_t index;

	if (keyset_add(&falls->keys,
		       arena_printf(&falls->arena, "%s %s %s %s %s", company ?: name->test,
				    case_owner(name->test, &falls->arena), name->way, name->env,
				    name->metric),
		       &index))
		ARRAY_PUSH(&falls->sums, 0);
	return &falls->sums.items[index];
}

static void doubt_company(struct judging *judging, struct judged_series *series, struct falls *falls)
{
	const struct comparison *comparison = series->comparison;
	struct window_outcome outcome = judge_move(series);

	/* The base's side of a rematch is itself the baseline if it had the company of today's suite. */
	if (outcome.verdict == VERDICT_UNCHANGED && comparison->baseline.rematch &&
	    conditions_include(comparison->baseline.from.conditions, TAG_ASIDE))
		series->company_doubt = COMPANY_REMATCHED;
	if (outcome.verdict == VERDICT_UNCHANGED)
		return;
	if (!conditions_share_company(comparison->baseline.from.conditions,
				      comparison->actual.from.conditions))
		series->company_doubt = COMPANY_DIFFERS;
	else if (!outcome.pass && outcome.verdict == VERDICT_INCREASE &&
		 comparison->actual.value - outcome.bounds.upper <= *fall_beside(falls, comparison))
		series->company_doubt = COMPANY_SHIFTED;
	if (series->company_doubt == COMPANY_NO_DOUBT || !comparison->baseline.rematch)
		return;

	/* A case pays for a first use all the more among fewer others. A rise that goes away there is of
	 * another kind: it takes what some other case leaves behind. */
	bool has_risen = outcome.verdict == VERDICT_INCREASE;
	bool is_shifted = series->company_doubt == COMPANY_SHIFTED;
	series->rise_needs_others =
		has_risen && comparison->baseline.rematch->actual.value <= outcome.bounds.upper;
	if (series->rise_needs_others && is_shifted) {
		series->company_doubt = COMPANY_NO_DOUBT;
		return;
	}
	take_rematch(judging, series);

	/* So does one that goes away because the base pays too: a cache that the cases shared may be broken.
	 */
	series->rise_needs_others |=
		has_risen && !is_shifted && judge_move(series).verdict != VERDICT_INCREASE;
}

void judging_match_company(struct judging *judging)
{
	AUTO(falls_free) struct falls falls = { 0 };

	/* The small falls of many cases, which noise gives, would add up to any rise. */
	ARRAY_FOREACH(series, &judging->series) {
		quantity fall = series->comparison->baseline.value - series->comparison->actual.value;
		if (fall > series->window->floor && is_judged_by_move(series))
			*fall_beside(&falls, series->comparison) += fall;
	}
	ARRAY_FOREACH(series, &judging->series)
		if (is_judged_by_move(series))
			doubt_company(judging, series, &falls);
}

/* Counts the cases with this doubt, and gives one of them, which fails if any does. */
static size_t count_cases(const struct judgement *judgement, enum company_doubt doubt,
			  const char **ret_example)
{
	const struct result *last = NULL, *example = NULL;
	size_t count = 0;

	ARRAY_FOREACH(result, &judgement->results) {
		if (result->company_doubt != doubt || (doubt == COMPANY_SHIFTED && result->pass))
			continue;
		count += !last || !text_equal(last->series.test, result->series.test);
		last = result;
		if (!example || (example->pass && !result->pass))
			example = result;
	}
	*ret_example = example ? example->series.test : NULL;
	return count;
}

void judging_notice_company(struct judging *judging)
{
	struct judgement *judgement = judging->judgement;
	const char *hint =
		judging->selection.runs
			? "set up what the cases share before the first of them, or in a fixture"
			: "'perfward gate' measures such cases again on both sides, if it can build the base";
	const char *example;

	size_t count = count_cases(judgement, COMPANY_REMATCHED, &example);
	if (count > 0)
		judgement_remark(
			judgement, "same-company", NULL,
			"%zu case%s moved where other cases changed, such as '%s', and %s judged by further runs of both sides in the same company",
			count, text_plural(count), example, count == 1 ? "is" : "are");
	if ((count = count_cases(judgement, COMPANY_DIFFERS, &example)) > 0)
		judgement_warn(
			judgement, "other-company", hint,
			"%zu case%s moved, such as '%s', but ran among other cases at the baseline: the cost of a first use may have come or gone",
			count, text_plural(count), example);
	if ((count = count_cases(judgement, COMPANY_SHIFTED, &example)) > 0)
		judgement_warn(
			judgement, "shifted-cost", hint,
			"%zu case%s rose by no more than others of the same process fell, such as '%s': the cost of a first use may only have moved",
			count, text_plural(count), example);
}
