/* cases.c: the notices about cases and benchmarks: those that could not be measured or compared, those that
 * may have been renamed, and those whose figures mean less than they seem to. */
#include <math.h>
#include <string.h>

#include "judge/judging.h"
#include "util/text.h"

enum {
	MOST_NAMED = 5
};

/* A test that has traded cases for others is pointed out if the new ones cost so much more. */
#define DEARER_FROM 1.01

static struct case_scale scale_of(const struct provenance *from)
{
	return conditions_scale(conditions_text(from->conditions));
}

struct case_scale comparison_scale(const struct comparison *comparison)
{
	if (!comparison_is_of_case(comparison))
		return (struct case_scale){ 0 };

	struct case_scale here = scale_of(&comparison->actual.from),
			  there = scale_of(&comparison->baseline.from);
	bool both_iterate = here.iterations > 0 && there.iterations > 0;
	return (struct case_scale){ fmaxl(here.slack, there.slack),
				    (both_iterate ? fminl : fmaxl)(here.iterations, there.iterations) };
}

static int compare_with_owner(const void *start, const void *comparison)
{
	return strncmp(start, ((const struct comparison *)comparison)->series.test, strlen(start));
}

bool judging_has_cases(const struct judging *judging, const struct series *series)
{
	AUTO_ARENA struct arena arena = { 0 };
	const struct comparison *found = ARRAY_FIND(&judging->comparisons.list,
						    case_name(series->test, "", &arena), compare_with_owner);
	return found && comparison_is_of_case(found) && !metric_is_of_compilation(series->metric);
}

/* The tests or cases that something holds for. Offer it their series in order, so that each counts once. */
struct named_tests {
	size_t count;
	const char *names; /* of the first few */
	const char *last;
};

static void add_name(struct named_tests *tests, const char *name, struct arena *arena)
{
	if (text_equal(tests->last, name))
		return;
	tests->last = name;
	if (tests->count++ < MOST_NAMED)
		tests->names = arena_printf(arena, "%s%s'%.120s'", tests->names ?: "",
					    tests->names ? ", " : "", name);
}

static const char *list_names(const struct named_tests *tests, struct arena *arena)
{
	return tests->count > MOST_NAMED
		       ? arena_printf(arena, "%s and %zu more", tests->names, tests->count - MOST_NAMED)
		       : tests->names;
}

static void notice_unfit(struct judging *judging, struct arena *arena)
{
	struct named_tests cases = { 0 };
	const char *why = NULL;

	ARRAY_FOREACH(unfit, &judging->comparisons.unfit_cases) {
		if (!judging_selects(judging, &unfit->series))
			continue;
		add_name(&cases, unfit->series.test, arena);
		why = why ?: unfit->why;
	}
	if (cases.count > 0)
		judgement_warn(
			judging->judgement, "case-not-measured",
			"if a case needs the others, make it independent, or set 'cases = no' for its test",
			"%zu case%s could not be measured (%s): %s", cases.count, text_plural(cases.count),
			why ?: "no reason is known", list_names(&cases, arena));
}

static void notice_regrouped(struct judging *judging, struct arena *arena)
{
	struct named_tests tests = { 0 };
	ARRAY_FOREACH(series, &judging->series)
		if (series->comparison->baseline.is_regrouped && series->result->verdict == VERDICT_NEW)
			add_name(&tests, series->result->owner ?: series->result->series.test, arena);
	if (tests.count > 0)
		judgement_warn(
			judging->judgement, "regrouped-test",
			"'perfward gate' measures the base in today's way, if it can build it",
			"%zu test%s not compared, as one side has cases and the other was measured as a whole: %s",
			tests.count, tests.count == 1 ? " was" : "s were", list_names(&tests, arena));
}

static void notice_benchmarks(struct judging *judging, struct arena *arena)
{
	struct named_tests whole = { 0 }, unlike = { 0 };

	ARRAY_FOREACH(series, &judging->series) {
		const struct comparison *comparison = series->comparison;
		if (conditions_include(comparison->actual.from.conditions, TAG_BENCHMARKS))
			add_name(&whole, comparison->series.test, arena);
		if (result_is_outside_window(series->result) && comparison->baseline.from.conditions &&
		    scale_of(&comparison->actual.from).iterations !=
			    scale_of(&comparison->baseline.from).iterations)
			add_name(&unlike, comparison->series.test, arena);
	}
	if (whole.count > 0)
		judgement_warn(
			judging->judgement, "whole-benchmarks",
			"--cases measures one iteration of each benchmark",
			"the count of a program that times benchmarks means little, as the clock decides how often they run: %s",
			list_names(&whole, arena));
	if (unlike.count > 0)
		judgement_warn(
			judging->judgement, "other-iterations",
			"that matters only if its iterations do not all do the same work",
			"%zu benchmark%s moved, but had another number of iterations at the baseline: %s",
			unlike.count, text_plural(unlike.count), list_names(&unlike, arena));
}

/* The cases that only one side of a test has, and their instructions. */
struct traded_cases {
	const struct result *dearest;
	quantity sum;
};

static void add_traded(struct traded_cases *cases, const struct result *result, quantity value)
{
	if (!cases->dearest || value > fmaxl(cases->dearest->actual, cases->dearest->expected))
		cases->dearest = result;
	cases->sum += value;
}

/* Nothing shows whether a new case is an old one under another name, so the two are never compared. */
static bool tell_trade(struct judgement *judgement, struct traded_cases gone, struct traded_cases come)
{
	char before[NUMBER_TEXT_MAX], after[NUMBER_TEXT_MAX];
	if (!gone.dearest || !come.dearest || come.sum <= gone.sum * DEARER_FROM)
		return false;
	judgement_warn(
		judgement, "traded-cases",
		"if a case was renamed, a [rename] in " CONFIG_FILE_NAME " has it compared",
		"cases of %s instructions are gone, such as '%.300s', and new ones take %s, such as '%.300s'",
		number_format_grouped(before, gone.sum), gone.dearest->series.test,
		number_format_grouped(after, come.sum), come.dearest->series.test);
	return true;
}

static void notice_trades(struct judgement *judgement)
{
	struct traded_cases gone = { 0 }, come = { 0 };
	const char *owner = NULL;
	size_t n_told = 0;

	ARRAY_FOREACH(result, &judgement->results) {
		if (!result->owner || !metric_counts_instructions(result->series.metric))
			continue;
		if (!text_equal(result->owner, owner)) {
			n_told += n_told < MOST_NAMED && tell_trade(judgement, gone, come);
			gone = come = (struct traded_cases){ 0 };
			owner = result->owner;
		}
		if (result->verdict == VERDICT_MISSING)
			add_traded(&gone, result, result->expected);
		else if (result->verdict == VERDICT_NEW)
			add_traded(&come, result, result->actual);
	}
	tell_trade(judgement, gone, come);
}

void judging_notice_cases(struct judging *judging)
{
	AUTO_ARENA struct arena arena = { 0 };
	notice_unfit(judging, &arena);
	notice_regrouped(judging, &arena);
	notice_benchmarks(judging, &arena);
	notice_trades(judging->judgement);
}
