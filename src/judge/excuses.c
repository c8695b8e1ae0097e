/* excuses.c: what the allowances excuse, and which of them are of no use. */
#include "judge/judging.h"
#include "util/text.h"

enum {
	MOST_NOTICES = 10 /* of each kind; the rest are counted */
};

double judging_change(const struct result *result)
{
	/* Past a fixed budget there may be no baseline, or one that is further past it. */
	bool rose = result->verdict == VERDICT_INCREASE;
	double change = result_deviation(result);
	if (rose ? change > 0 : change < 0)
		return change;
	struct result past_bound = { .actual = result->actual,
				     .expected = rose ? result->upper : result->lower };
	return result_deviation(&past_bound);
}

static void say_why_not(struct judgement *judgement, struct result *result, const struct allow_block *block)
{
	struct arena *arena = &judgement->arena;
	if (block->increase == (result->verdict == VERDICT_INCREASE))
		result->why = arena_printf(arena, "%s allows only up to %g%%", block->source->name,
					   block->up_to * 100);
	else
		result->why = arena_printf(arena, "%s allows only %s", block->source->name,
					   block->increase ? "an increase" : "a decrease");
}

static void excuse(struct judging *judging, struct result *result, const allowance_list *candidates)
{
	size_t baseline = judging_baseline_number(judging, result->baseline_commit);
	const struct allow_block *falls_short = NULL;

	ARRAY_FOREACH(candidate, candidates) {
		const struct allow_block *block = (*candidate)->block;
		if (block->source->withdrawn || block->source->first_baseline > baseline)
			continue;
		if (!allow_covers(block, judging_change(result))) {
			(*candidate)->fell_short = true;
			falls_short = block;
			continue;
		}
		(*candidate)->excused = result->allowed = result->pass = true;
		result->allowed_by = result->allowed_by ?: block->source->name;
	}
	if (falls_short && !result->pass)
		say_why_not(judging->judgement, result, falls_short);
	arena_keep(&judging->judgement->arena, &result->allowed_by);
}

void judging_apply_allowances(struct judging *judging)
{
	if (judging->allowances.all.count == 0)
		return;

	AUTO_ARRAY allowance_list candidates = { 0 };
	ARRAY_FOREACH(result, &judging->judgement->results) {
		allow_find(&judging->allowances, &result->series, &candidates);
		ARRAY_FOREACH(candidate, &candidates)
			(*candidate)->named_a_series = true;
		if (is_outside_window(result))
			excuse(judging, result, &candidates);
	}
}

static void report_malformed(struct judging *judging, size_t last_baseline)
{
	struct judgement *judgement = judging->judgement;
	size_t count = 0;
	ARRAY_FOREACH(problem, &judging->allowances.problems) {
		if (problem->source->withdrawn || problem->source->first_baseline > last_baseline ||
		    ++count > MOST_NOTICES)
			continue;
		judgement_warn(judgement, "malformed-allowance",
			       count == 1 ? "'perfward accept' prints a well-formed one" : NULL,
			       "the allowance in %s, line %d, is malformed and allows nothing: %s",
			       problem->source->name, problem->line, problem->why);
	}
	if (count <= MOST_NOTICES)
		return;
	judgement_warn(judgement, "malformed-allowance", NULL, "%zu more allowances are malformed",
		       count - MOST_NOTICES);
}

/* Whether an allowance that names none of these series may well name one that another check judges. */
static bool is_for_others(const struct judging *judging, const struct keyset *envs,
			  const struct allowance *allowance)
{
	return judging_is_partial(judging) ||
	       (allowance->block->env && !keyset_find(envs, allowance->block->env, NULL));
}

static void report_unused(struct judging *judging, const struct allowance *allowance)
{
	const struct allow_block *block = allowance->block;
	if (allowance->named_a_series) {
		judgement_remark(judging->judgement, "unmatched-allowance", NULL,
				 "the allowance for '%s' in %s matched nothing: %s", allowance->test,
				 block->source->name,
				 allowance->fell_short ? "the change is not the one that it allows"
						       : "no such series left its window");
		return;
	}

	struct nearest_word nearest = { .typed = allowance->test };
	ARRAY_FOREACH(result, &judging->judgement->results)
		text_offer_word(&nearest, result->series.test);
	char hint[256] = "the test was measured: compare the block's metric and way with the report's";
	if (!text_equal(nearest.best, allowance->test))
		snprintf(hint, sizeof(hint), "the nearest test is '%s'", nearest.best);
	judgement_warn(judging->judgement, "unmatched-allowance", hint,
		       "the allowance for '%s' in %s matched nothing: no such series was measured",
		       allowance->test, block->source->name);
}

static void report_unmatched(struct judging *judging, size_t last_baseline)
{
	AUTO_KEYSET struct keyset envs = { 0 };
	ARRAY_FOREACH(result, &judging->judgement->results)
		keyset_add(&envs, result->series.env, NULL);

	size_t count = 0;
	ARRAY_FOREACH(item, &judging->allowances.all) {
		const struct allowance *allowance = *item;
		const struct allow_source *source = allowance->block->source;
		if (allowance->excused || source->withdrawn || source->first_baseline > last_baseline ||
		    (!allowance->named_a_series && is_for_others(judging, &envs, allowance)))
			continue;
		if (++count <= MOST_NOTICES)
			report_unused(judging, allowance);
	}
	if (count <= MOST_NOTICES)
		return;
	judgement_remark(judging->judgement, "unmatched-allowance", NULL,
			 "%zu more allowances matched nothing", count - MOST_NOTICES);
}

void judging_review_allowances(struct judging *judging)
{
	const struct baseline *newest = judging_newest_baseline(judging);
	size_t under_review = judging_baseline_number(judging, newest ? newest->commit : NULL);

	/* A malformed block further back may be why a series with an older baseline fails. */
	size_t oldest_failing = under_review;
	ARRAY_FOREACH(result, &judging->judgement->results) {
		size_t baseline =
			result->pass ? 0 : judging_baseline_number(judging, result->baseline_commit);
		oldest_failing = baseline > oldest_failing ? baseline : oldest_failing;
	}
	report_malformed(judging, oldest_failing);
	if (judging->allowances.all.count > 0)
		report_unmatched(judging, under_review);
}
