#include "single_options.h"

#include <math.h>

#include "judge/check.h"
#include "process/interrupt.h"
#include "util/text.h"

#define FIELD(name) OPTION_FIELD(struct single_options, name)

const struct option_spec single_option_specs[] = {
	{ "way", 'w', "WAY", "the variant of the build or run (normal)", FIELD(way), .env = "PERFWARD_WAY" },
	{ "env", 0, "ENV", "the kind of machine and toolchain; by default that of the test's newest run",
	  FIELD(suite.env), .env = "PERFWARD_ENV" },
	{ "compile", 0, NULL, "look at the test's compilation, not its run", FIELD(compile) },
	{ "build", 0, "COMMAND", "the shell command that builds a checkout", FIELD(suite.build) },
	{ "clean-env", 0, NULL, "give the test a small fixed environment", FIELD(suite.clean_env),
	  .env = "PERFWARD_CLEAN_ENV" },
	{ "keep-env", 0, "NAME", "a variable that --clean-env lets through", FIELD(suite.keep_env) },
	{ "verbose", 'v', NULL, "show on stderr what builds and tests print", FIELD(suite.verbose) },
	{ 0 },
};

/* A failure comes first, the largest of them; then a count of instructions. */
static double weight_of(const struct result *result)
{
	double deviation = fabs(result->drift ? result->drift->fraction : result_deviation(result));
	if (!result->pass && verdict_can_be_allowed(result->verdict))
		return 2 + deviation;
	return metric_counts_instructions(result->series.metric);
}

/* Code that check cannot judge is no obstacle: the verbs have defaults of their own. */
static int ask_check(struct single *single, const struct single_arguments *arguments, const char *metric,
		     struct diag *diag)
{
	struct subject *subject = &single->subject;
	AUTO_JUDGEMENT struct judgement judgement = { 0 };
	const struct check_selection selection = { .tests = WORDS(subject->series.test),
						   .env = subject->series.env,
						   .way = subject->series.way,
						   .phase = subject_phase(subject),
						   .literal = true };
	const struct check_options options = { .config = arguments->config };
	if (check_judge(single->project, &options, &selection, &judgement, diag) < 0)
		return 0;

	const struct result *worst = NULL;
	ARRAY_FOREACH(result, &judgement.results)
		if (result->baseline_commit && (!metric || metric_matches(metric, result->series.metric)) &&
		    (!worst || weight_of(result) > weight_of(worst)))
			worst = result;
	if (!worst)
		return 0;
	subject->baseline = worst->drift ? worst->drift->since_commit : worst->baseline_commit;
	subject->failing_metric = weight_of(worst) > 1 ? worst->series.metric : NULL;
	arena_keep(&single->arena, &subject->baseline);
	arena_keep(&single->arena, &subject->failing_metric);
	return 0;
}

/* Gives before and the words, or "" if there are no words. */
static void spell(const char *before, const char *const *words, struct arena *arena, const char **ret)
{
	AUTO_FREE char *line = words && *words ? text_shell_join(words) : NULL;
	*ret = line ? arena_printf(arena, "%s%s", before, line) : "";
}

static void spell_arguments(struct single *single, const struct single_arguments *arguments)
{
	struct subject *subject = &single->subject;
	const struct suite_options *given = &arguments->test.suite;
	AUTO_ARRAY string_list words = { 0 };
	const char *const values[][2] = {
		{ "--way", text_equal(subject->series.way, DEFAULT_WAY) ? NULL : subject->series.way },
		{ "--build", given->build },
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
	if (subject->compile)
		string_list_add(&words, "--compile");

	bool is_dashed = *subject->series.test == '-';
	string_list_extend(&words,
			   is_dashed ? WORDS("--", subject->series.test) : WORDS(subject->series.test));
	spell(" ", words.items, &single->arena, &subject->options);
	spell(is_dashed ? " " : " -- ", single->driver, &single->arena, &subject->driver);
}

static int investigate(const struct single_arguments *arguments, const char *const *operands,
		       const char *metric, single_job *job, const void *options, struct diag *diag)
{
	AUTO_PROJECT struct project project = { 0 };
	AUTO_CONFIG struct config config = { 0 };
	AUTO(single_close) struct single single = { 0 };
	struct single_options test = arguments->test;

	TRY(project_open(&project, &arguments->project, diag));
	TRY(project_revision(&project, diag));
	if (!project.git)
		return diag_fail(diag, -EINVAL,
				 "'perfward explain --before COMMAND --after COMMAND' needs none",
				 "another commit can be built only inside a git repository");
	TRY(config_load(&config, &arguments->config, project.root, diag));

	test.compile |= metric && text_after_prefix(metric, PHASE_COMPILE "/");
	TRY(single_open(&single, &project, &config, &test, operands[0], operands + 1, diag));
	TRY(ask_check(&single, arguments, metric, diag));
	spell_arguments(&single, arguments);
	return job(&project, &single.subject, options, diag);
}

int single_investigate(const struct single_arguments *arguments, const char *const *operands,
		       const char *metric, single_job *job, const void *options, struct diag *diag)
{
	interrupt_defer();
	int result = investigate(arguments, operands, metric, job, options, diag);
	interrupt_resume();
	return result;
}
