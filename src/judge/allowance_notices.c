/* allowance_notices.c: points out the allowances of the change under review that had no effect: those that
 * are malformed or only quoted, those that name no series, and those whose series needed none. */
#include "judge/judging.h"
#include "util/text.h"

enum {
	MOST_NOTICES = 10 /* of each kind; the rest are counted */
};

static void report_problem(struct judgement *judgement, const struct allow_problem *problem, bool is_first)
{
	if (!problem->is_quoted)
		judgement_warn(judgement, "malformed-allowance",
			       is_first ? "'perfward accept' prints a well-formed one" : NULL,
			       "the allowance in %s, line %d, is malformed and allows nothing: %s",
			       problem->source->name, problem->line, problem->why);
	else
		judgement_warn(judgement, "quoted-allowance", "if it is meant, move it out of there",
			       "the allowance in %s, line %d, was passed over, as it stands in %s",
			       problem->source->name, problem->line, problem->why);
}

static void report_problems(struct judging *judging, struct allow_step step)
{
	size_t count = 0;
	ARRAY_FOREACH(problem, &judging->allowances.problems)
		if (allow_came_with(problem->source, step) && ++count <= MOST_NOTICES)
			report_problem(judging->judgement, problem, count == 1);
	if (count > MOST_NOTICES)
		judgement_warn(judging->judgement, "malformed-allowance", NULL,
			       "%zu more allowances are malformed or only quoted", count - MOST_NOTICES);
}

/* Whether an allowance that names none of these series may well name one that another check judges. */
static bool is_for_others(const struct judging *judging, const struct keyset *envs,
			  const struct allowance *allowance)
{
	return check_is_partial(&judging->selection) ||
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

static void report_unmatched(struct judging *judging, struct allow_step step)
{
	AUTO_KEYSET struct keyset envs = { 0 };
	ARRAY_FOREACH(result, &judging->judgement->results)
		keyset_add(&envs, result->series.env, NULL);

	size_t count = 0;
	ARRAY_FOREACH(item, &judging->allowances.all) {
		const struct allowance *allowance = *item;
		if (allowance->used || allowance->block->source->is_carried ||
		    !allow_came_with(allowance->block->source, step) ||
		    (!allowance->named_a_series && is_for_others(judging, &envs, allowance)))
			continue;
		if (++count <= MOST_NOTICES)
			report_unused(judging, allowance);
	}
	if (count > MOST_NOTICES)
		judgement_remark(judging->judgement, "unmatched-allowance", NULL,
				 "%zu more allowances matched nothing", count - MOST_NOTICES);
}

void judging_notice_allowances(struct judging *judging)
{
	struct allow_step under_review = judging_step_from(judging, judging_nearest_baseline(judging));

	/* A malformed block further back may be why a series with an older baseline fails. */
	struct allow_step longest = under_review;
	ARRAY_FOREACH(series, &judging->series) {
		struct allow_step step = judging_step_from(judging, judged_start(series));
		if (!series->result->pass && step.from > longest.from)
			longest = step;
	}
	report_problems(judging, longest);
	if (judging->allowances.all.count > 0)
		report_unmatched(judging, under_review);
}
