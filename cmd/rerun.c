/* rerun.c: setting up explain or bisect for one test. It asks check for the baseline and for the metric that
 * fails, and spells the arguments with which the verbs can name each other in their reports. */
#include "rerun.h"

#include <math.h>

#include "judge/check.h"
#include "util/text.h"

const struct option_spec rerun_option_specs[] = {
	{ "verbose", 'v', NULL, "show on stderr what builds and tests print",
	  OPTION_FIELD(struct rerun_arguments, verbose) },
	{ 0 },
};

/* A failure comes first, the largest of them; then a count of instructions. A paired time is the dearest to
 * measure, so it gives way to any other failure, and a cost gives way to instructions, which tell more. */
static double weight_of(const struct result *result)
{
	double deviation = fabs(result_change(result));
	if (!result->pass && result_can_be_allowed(result))
		return (result->paired.pairs > 0                ? 3
			: metric_is_cost(result->series.metric) ? 5
								: 7) -
		       1 / (1 + deviation);
	return metric_counts_instructions(result->series.metric);
}

/* A revision that check cannot judge is no error here: the verbs have defaults of their own. */
static void ask_check(struct rerunner *rerunner, const char *metric)
{
	struct chosen_test *chosen = &rerunner->chosen;
	AUTO_JUDGEMENT struct judgement judgement = { 0 };
	const struct check_selection selection = { .tests = WORDS(chosen->series.test),
						   .env = chosen->series.env,
						   .way = chosen->series.way,
						   .phase = chosen_test_phase(chosen),
						   .literal = true };
	const struct check_options options = { .config = rerunner->arguments->config };
	if (check_judge(&rerunner->project, &options, &selection, &judgement, &(struct diag){ 0 }) < 0)
		return;

	const struct result *worst = NULL;
	ARRAY_FOREACH(result, &judgement.results)
		if (result->baseline_commit && (!metric || metric_matches(metric, result->series.metric)) &&
		    (!worst || weight_of(result) > weight_of(worst)))
			worst = result;
	if (!worst)
		return;
	chosen->baseline = worst->drift ? worst->drift->since_commit : worst->baseline_commit;
	if (text_equal(worst->series.test, chosen->series.test)) {
		chosen->failing_metric = weight_of(worst) > 1 ? worst->series.metric : NULL;
		chosen->expected = worst->drift ? worst->drift->from : worst->expected;
		chosen->only_time_fails = chosen->failing_metric && result_needs_timing(worst);
		chosen->actual = worst->actual;
		chosen->was_in_company = result_rests_on_company(worst);
		chosen->former_name = worst->former_name;
	}
	arena_keep(&rerunner->arena, &chosen->former_name);
	arena_keep(&rerunner->arena, &chosen->baseline);
	arena_keep(&rerunner->arena, &chosen->failing_metric);
}

/* Gives before and the words, or "" if there are no words. */
static void spell(const char *before, const char *const *words, struct arena *arena, const char **ret)
{
	AUTO_FREE char *line = words && *words ? text_shell_join(words) : NULL;
	*ret = line ? arena_printf(arena, "%s%s", before, line) : "";
}

static void spell_arguments(struct rerunner *rerunner)
{
	struct chosen_test *chosen = &rerunner->chosen;
	const struct rerun_arguments *arguments = rerunner->arguments;
	const struct plan *given = &rerunner->asked;
	AUTO_ARRAY string_list words = { 0 };
	const char *const values[][2] = {
		{ "--way", text_equal(chosen->series.way, DEFAULT_WAY) ? NULL : chosen->series.way },
		{ "--build", given->build },
		{ "--steady-except", given->steady_except },
		{ "--db", arguments->project.db },
		{ "--config", arguments->config.path },
	};

	for (size_t i = 0; i < LENGTH(values); i++)
		if (values[i][1])
			string_list_extend(&words, WORDS(values[i][0], values[i][1]));
	ARRAY_FOREACH(name, &given->keep_env)
		string_list_extend(&words, WORDS("--keep-env", *name));
	if (given->clean_env)
		string_list_add(&words, "--clean-env");
	if (given->steady)
		string_list_add(&words, "--steady");
	if (chosen->compile)
		string_list_add(&words, "--compile");

	bool is_dashed = *chosen->series.test == '-';
	string_list_extend(&words, is_dashed ? WORDS("--", chosen->series.test) : WORDS(chosen->series.test));
	spell(" ", words.items, &rerunner->arena, &chosen->options);
	spell(is_dashed ? " " : " -- ", rerunner->driver, &rerunner->arena, &chosen->driver);
}

int rerunner_open(struct rerunner *rerunner, const struct rerun_arguments *arguments,
		  const char *const *operands, const char *metric, struct diag *diag)
{
	struct project *project = &rerunner->project;
	rerunner->arguments = arguments;
	rerunner->driver = operands + 1;

	TRY(project_open(project, &arguments->project, diag));
	TRY(project_revision(project, diag));
	if (!project->git)
		return diag_fail(diag, -EINVAL,
				 "'perfward explain --before COMMAND --after COMMAND' needs none",
				 "another commit can be built only inside a git repository");
	TRY(config_load(&rerunner->config, &arguments->config, project->root, diag));

	TRY(rerunner_find_test(rerunner, operands[0], metric, diag));
	ask_check(rerunner, metric);
	spell_arguments(rerunner);
	return 0;
}

void rerunner_close(struct rerunner *rerunner)
{
	checkout_close(&rerunner->older);
	plan_free(&rerunner->asked);
	plan_free(&rerunner->of_gate);
	plan_free(&rerunner->of_run);
	arena_free(&rerunner->arena);
	config_free(&rerunner->config);
	project_close(&rerunner->project);
}
