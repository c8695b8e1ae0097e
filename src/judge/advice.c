/* advice.c: says what to do about a failure. It writes the allowance that would let the failing series pass,
 * and the explain command for the worst of them, and recalls the causes that a gate has found. */
#include <math.h>

#include "judge/judging.h"
#include "util/text.h"

/* An allowance for noise would record a change that nobody made, and explain would find no cause of it. */
static bool needs_advice(const struct result *result, bool allows_luck)
{
	return !result->pass && result_can_be_allowed(result) && (!result_may_be_luck(result) || allows_luck);
}

static double change_of(const struct result *result)
{
	return result->drift ? result->drift->fraction : result_change_to_allow(result, true);
}

/* What the series of one run share, for free(). */
static char *run_key(const struct series *series)
{
	return text_printf("%s\n%s\n%s\n%d", series->test, series->way, series->env,
			   metric_is_of_compilation(series->metric));
}

static void add_if_slower(struct keyset *slower, const struct result *result, bool allows_luck)
{
	const char *metric = result->series.metric;
	if (!needs_advice(result, allows_luck) ||
	    !(metric_is_paired(metric) || metric_counts_instructions(metric)))
		return;
	AUTO_FREE char *key = run_key(&result->series);
	keyset_add(slower, key, NULL);
}

/* If a test fails by its instructions or by one of its times, the next timing may well fail a time that has
 * risen and is not clearly inside. */
static bool may_fail_next_time(const struct keyset *slower, const struct result *result)
{
	if (result->verdict != VERDICT_INCONCLUSIVE || result->allowed || !(result_deviation(result) > 0))
		return false;
	AUTO_FREE char *key = run_key(&result->series);
	return keyset_find(slower, key, NULL);
}

/* How many cases each test has, for each metric, way and env. */
struct case_counts {
	struct keyset keys;
	ARRAY(size_t) counts;
};

static void case_counts_free(struct case_counts *cases)
{
	keyset_free(&cases->keys);
	array_free(&cases->counts);
}

static size_t *count_of(struct case_counts *cases, const struct result *result)
{
	const struct series *series = &result->series;
	AUTO_FREE char *key =
		text_printf("%s\n%s\n%s\n%s", result->owner, series->metric, series->way, series->env);
	size_t index;
	if (keyset_add(&cases->keys, key, &index))
		ARRAY_PUSH(&cases->counts, 0);
	return &cases->counts.items[index];
}

/* A block names the way or the env only where there is a choice: a laptop's env would not serve in CI. */
void judgement_advise_allowance(struct judgement *judgement, bool has_other_ways, bool allows_luck)
{
	const struct series *first = &judgement->results.items[0].series;
	bool several_ways = has_other_ways && !text_equal(first->way, DEFAULT_WAY), several_envs = false;
	AUTO(case_counts_free) struct case_counts cases = { 0 };
	AUTO_KEYSET struct keyset slower = { 0 };
	ARRAY_FOREACH(result, &judgement->results) {
		add_if_slower(&slower, result, allows_luck);
		several_ways |= !text_equal(result->series.way, first->way);
		several_envs |= !text_equal(result->series.env, first->env);
		if (result->owner)
			++*count_of(&cases, result);
	}

	AUTO_FREE struct allow_wish *wishes = memory_alloc(judgement->results.count, sizeof(*wishes));
	size_t count = 0;
	ARRAY_FOREACH(result, &judgement->results) {
		if (!needs_advice(result, allows_luck) && !may_fail_next_time(&slower, result))
			continue;
		struct allow_wish *wish = &wishes[count++];
		*wish = (struct allow_wish){ .series = result->series,
					     .change = change_of(result),
					     .is_drift = result->drift,
					     .is_rate = result->higher_is_better,
					     .owner = result->owner,
					     .n_cases = result->owner ? *count_of(&cases, result) : 0 };
		wish->series.way = several_ways ? wish->series.way : NULL;
		wish->series.env = several_envs ? wish->series.env : NULL;
	}
	if (count == 0)
		return;
	AUTO_TEXT_BUFFER struct text_buffer text = { 0 };
	allow_write(text_buffer_open(&text), wishes, count);
	judgement->allowance = arena_strdup(&judgement->arena, text_buffer_flush(&text));
}

static void advise_explain(struct judging *judging, const struct result *worst)
{
	AUTO_ARRAY string_list words = { 0 };
	const char *test = worst->series.test;
	const char *baseline = judging->options->baseline, *except;
	const struct judged_series *series =
		&judging->series.items[worst - judging->judgement->results.items];

	/* Ours only starts a search, while explain builds exactly the commit that it is given. */
	if (worst->drift)
		baseline = worst->drift->since_commit;
	else if (judging->base.commit && worst->baseline_commit)
		baseline = worst->baseline_commit;

	string_list_extend(&words, WORDS("perfward", "explain"));
	if (!text_equal(worst->series.way, DEFAULT_WAY))
		string_list_extend(&words, WORDS("--way", worst->series.way));
	if (metric_is_of_compilation(worst->series.metric))
		string_list_add(&words, "--compile");
	if (result_needs_timing(worst))
		string_list_extend(&words, WORDS("--metric", metric_name(worst->series.metric)));
	if (conditions_are_steady(conditions_text(series->comparison->actual.from.conditions), &except,
				  &judging->judgement->arena))
		string_list_extend(&words,
				   except ? WORDS("--steady", "--steady-except", except) : WORDS("--steady"));
	if (baseline)
		string_list_extend(&words, WORDS("--baseline", baseline));
	string_list_extend(&words, test[0] == '-' ? WORDS("--", test) : WORDS(test));

	AUTO_FREE char *line = text_shell_join(words.items);
	judging->judgement->explain_command = arena_strdup(&judging->judgement->arena, line);
}

/* explain lists instructions. System calls and allocations show in those, while an amount of bytes does not.
 */
static int worth_explaining(const struct result *result)
{
	const char *metric = result->series.metric;
	if (!metric_is_cost(metric))
		return 2;
	return metric_is_named(metric, COST_SYSCALLS_NAME) || metric_is_named(metric, COST_ALLOCATIONS_NAME);
}

static bool is_worse(const struct result *result, const struct result *other)
{
	int excess = worth_explaining(result) - worth_explaining(other);
	return excess != 0 ? excess > 0 : fabs(change_of(result)) > fabs(change_of(other));
}

void judging_advise(struct judging *judging)
{
	const struct result *worst = NULL;
	ARRAY_FOREACH(result, &judging->judgement->results)
		if (needs_advice(result, judging->options->allows_luck) &&
		    (!worst || is_worse(result, worst)))
			worst = result;
	if (!worst || judging->judgement->expected_label)
		return;

	judgement_advise_allowance(judging->judgement, judging->selection.way, judging->options->allows_luck);
	if (!judging->project->git) {
		judgement_remark(judging->judgement, "outside-git",
				 "'perfward accept' makes these values the baseline",
				 "outside git, an allowance counts only in --allow-file");
		return;
	}
	if (worth_explaining(worst))
		advise_explain(judging, worst);
}

void judging_recall_causes(struct judging *judging)
{
	ARRAY_FOREACH(series, &judging->series) {
		struct result *result = series->result;
		if (result_can_be_allowed(result))
			result->causes = causes_of(
				conditions_text(series->comparison->actual.from.conditions),
				result->series.metric, result->baseline_commit, &judging->judgement->arena);
	}
}
