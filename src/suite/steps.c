#include "suite/steps.h"

#include <string.h>

#include "util/cleanup.h"
#include "util/shell.h"

/* A line that needs no shell gets none, so that the shell's start-up is not counted. */
static int add_command(struct steps *steps, string_list *argv, const char *line, struct diag *diag)
{
	size_t first = argv->count;
	AUTO_FREE char *found = NULL;

	TRY(shell_add_words(line, &steps->arena, argv, diag));
	const char *program = argv->items[first];
	if (strchr(program, '/') || spawn_find(program, &found) == 0)
		return 0;
	argv->count = first;
	string_list_extend(argv, WORDS("/bin/sh", "-c", line));
	return 0;
}

/* The options that belong to a test's last command. */
static void add_final_options(const struct suite *suite, const struct config_test *test, struct steps *steps,
			      struct step *step)
{
	static const char *const stat_options[] = {
		[CONFIG_STAT_VALUE] = "--stat",
		[CONFIG_STAT_SIZE] = "--stat-size",
		[CONFIG_STAT_COMMAND] = "--stat-command",
	};

	step->expected_status = test->expect_exit;
	words_add(&step->argv, &steps->arena, "--expect-exit=%d", test->expect_exit);
	ARRAY_FOREACH(stat, &test->stats)
		words_add(&step->argv, &steps->arena, "%s=%s=%s", stat_options[stat->kind], stat->name,
			  stat->source);
	if (test->input)
		string_list_extend(&step->argv, WORDS("--stdin", test->input));
	if (test->region || suite->options.region)
		string_list_add(&step->argv, "--region");
	if (test->rts)
		string_list_add(&step->argv, "--rts");
	string_list_add(&step->argv, "--stats");
}

static int add_measured(struct pass *pass, const struct config_test *test, const char *way, bool compile,
			struct steps *steps, struct diag *diag)
{
	const struct suite *suite = pass->suite;
	struct config_measuring measuring = config_test_measuring(suite->config, test);
	struct step *step = &steps->items[steps->count++];
	string_list *argv = &step->argv;

	*step = (struct step){ .what = compile ? "compile" : "run",
			       .measured = true,
			       .has_timeout = measuring.timeout_s > 0 };
	string_list_extend(argv, WORDS(suite->self, "run", "--config=/dev/null", "--name", test->name));
	pass_add_run_options(pass, &measuring, way, argv);
	words_add(argv, &steps->arena, "--repeat=%d", suite->options.repeats ?: measuring.repeats ?: 1);
	if (step->has_timeout)
		words_add(argv, &steps->arena, "--timeout=%g",
			  measuring.timeout_s * pass_timeout_scale(pass, measuring.counter));
	if (compile)
		string_list_add(argv, "--compile");
	if (!compile || !test->run)
		add_final_options(suite, test, steps, step);

	/* The file's own variables must get through --clean-env. */
	for (size_t i = pass->env.count; suite->options.clean_env && i < steps->env.count; i++)
		words_add(argv, &steps->arena, "--keep-env=%.*s", (int)strcspn(steps->env.items[i], "="),
			  steps->env.items[i]);
	string_list_add(argv, "--");
	return add_command(steps, argv, compile ? test->compile : test->run ?: "true", diag);
}

static void plan_surroundings(struct pass *pass, const struct config_test *test, const char *way_name,
			      struct steps *steps)
{
	const struct config *config = pass->suite->config;
	const struct config_way *way = config_find_way(config, way_name);
	const char *folder = test->folder && *test->folder == '/'
				     ? test->folder
				     : arena_printf(&steps->arena, "%s%s%s", config->folder,
						    test->folder ? "/" : "", test->folder ?: "");
	steps->folder = folder ? pass_path(pass, folder) : NULL;

	string_list_extend(&steps->env, pass->env.items);
	words_add(&steps->env, &steps->arena, "FLAGS=%s", way->flags ?: "");
	words_add(&steps->env, &steps->arena, "WAY=%s", way_name);
	ARRAY_FOREACH(variable, &way->variables)
		string_list_add(&steps->env, *variable);
	ARRAY_FOREACH(variable, &test->variables)
		string_list_add(&steps->env, *variable);
}

int steps_plan(struct pass *pass, const struct config_test *test, const char *way, struct steps *ret,
	       struct diag *diag)
{
	plan_surroundings(pass, test, way, ret);
	if (test->setup) {
		struct step *step = &ret->items[ret->count++];
		step->what = "set-up";
		string_list_extend(&step->argv, WORDS("/bin/sh", "-c", test->setup));
	}
	if (test->compile)
		TRY(add_measured(pass, test, way, true, ret, diag));
	if (test->run || !test->compile)
		TRY(add_measured(pass, test, way, false, ret, diag));
	/* A command that no shell starts would follow our own PWD out of a worktree. */
	if (getenv("PWD"))
		words_add(&ret->env, &ret->arena, "PWD=%s", ret->folder);
	return 0;
}

void steps_free(struct steps *steps)
{
	for (size_t i = 0; i < STEPS_MOST; i++)
		array_free(&steps->items[i].argv);
	array_free(&steps->env);
	arena_free(&steps->arena);
	*steps = (struct steps){ 0 };
}
