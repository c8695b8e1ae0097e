/* rules.c: what people write to steer a check: allowances, windows and perfward.ini. */
#include "window/rules.h"

#include <math.h>
#include <string.h>

#include "allow/allow.h"
#include "config/config.h"
#include "target.h"
#include "util/cleanup.h"
#include "util/text.h"

static const struct allow_source source = { .name = INPUT_NAME };

/* What accept would print for these names allows them, and is not malformed. */
static void require_wish_is_granted(const struct allowance *allowance)
{
	const struct allow_block *block = allowance->block;
	struct allow_wish wish = {
		.series = { block->env ?: "e", allowance->test, block->way ?: "w",
			    block->n_metrics ? block->metrics[0] : "runtime/m" },
		.change = block->increase ? 0.5 : -0.5,
	};
	AUTO_DRAFT struct draft draft = { 0 };
	allow_write(draft_begin(&draft), &wish, 1);
	draft_end(&draft);

	AUTO_ALLOWANCES struct allowances set = { 0 };
	AUTO_ARRAY allowance_list found = { 0 };
	struct allow_step step = { 0, ALLOW_NOW, wish.change };
	allow_parse(&set, draft.text, draft.size, &source);
	allow_find(&set, &wish.series, NULL, &found);
	if (set.problems.count > 0 || found.count != 1 || !allow_covers(found.items[0]->block, step))
		target_fail("this allows nothing:\n%s", draft.text);
}

int try_allowances(const struct trial *trial, struct diag *diag)
{
	AUTO_ALLOWANCES struct allowances set = { 0 };
	AUTO_ARRAY allowance_list found = { 0 };
	(void)diag;
	allow_parse(&set, trial->bytes, trial->size, &source);

	ARRAY_FOREACH(each, &set.all) {
		const struct allow_block *block = (*each)->block;
		REQUIRE(*(*each)->test && block->line > 0 && block->up_to >= 0);
		fprintf(trial->found, "%s %d %d %s %s %g %d", (*each)->test, (*each)->is_glob,
			block->increase, block->way ?: "", block->env ?: "", block->up_to,
			block->resets_drift);
		for (size_t i = 0; i < block->n_metrics; i++)
			fprintf(trial->found, " %s", block->metrics[i]);
		if (trial->round_trips)
			require_wish_is_granted(*each);
	}
	ARRAY_FOREACH(problem, &set.problems) {
		REQUIRE(problem->line > 0 && *problem->why);
		ARRAY_FOREACH(each, &set.all)
			REQUIRE((*each)->block->line != problem->line);
		fprintf(trial->found, "%d: %s\n", problem->line, problem->why);
	}
	allow_find(&set, &(struct series){ "local", "parse", "normal", "runtime/cycles" }, NULL, &found);
	fprintf(trial->found, "%zu\n", found.count);
	return 0;
}

static void describe_window(const struct window *window, FILE *found)
{
	static const quantity baselines[] = { 0, 1e-300, 0.1, 100, -7, 0x1p64L - 1, DBL_MAX };

	for (size_t i = 0; i < 2 * LENGTH(baselines); i++) {
		struct window_basis basis = { .baseline = baselines[i / 2], .counts = i % 2 };
		struct window_outcome outcome = window_judge(window, &basis, basis.baseline);
		REQUIRE(outcome.bounds.lower <= outcome.bounds.upper);
		REQUIRE(window->kind->standalone || outcome.verdict == VERDICT_UNCHANGED);
		REQUIRE(window_judge(window, &basis, NAN).pass == window->kind->never_fails);
		fprintf(found, "%La %La\n", outcome.bounds.lower, outcome.bounds.upper);
	}
}

int try_windows(const struct trial *trial, struct diag *diag)
{
	AUTO(window_rules_free) struct window_rules rules = { 0 };
	TRY(window_rules_parse(&rules, trial->bytes, diag));
	ARRAY_FOREACH(rule, &rules.list)
		describe_window(&rule->window, trial->found);
	fputs(window_rules_find(&rules, &(struct series){ "e", "t", "w", "runtime/cycles" })->spec,
	      trial->found);
	return 0;
}

static void describe_texts(FILE *found, const char *const *texts, size_t count)
{
	for (size_t i = 0; i < count; i++)
		fprintf(found, "<%s>", texts[i] ?: "");
}

#define DESCRIBE(found, ...)                                   \
	do {                                                   \
		const char *const texts_[] = { __VA_ARGS__ };  \
		describe_texts(found, texts_, LENGTH(texts_)); \
	} while (0)

static void describe_test(const struct config *config, const struct config_test *test, FILE *found)
{
	AUTO_PLAN struct plan plan = { 0 };
	plan_inherit(&plan, &test->plan, PLAN_ANY);
	config_complete(config, &plan);
	AUTO_FREE char *text = plan_to_text(&plan, PLAN_ANY);
	REQUIRE(config_find_test(config, test->name) == test && test->ways.count > 0);
	REQUIRE(test->compile || test->run || plan.stat_values.count || plan.stat_sizes.count ||
		plan.stat_commands.count);
	REQUIRE(plan.repeats > 0 && plan.timeout_s >= 0);
	ARRAY_FOREACH(way, &test->ways)
		REQUIRE(config_find_way(config, *way));

	DESCRIBE(found, test->name, test->setup, test->compile, test->run, test->folder, text);
	describe_texts(found, test->ways.items, test->ways.count);
	describe_texts(found, test->variables.items, test->variables.count);
}

int try_config(const struct trial *trial, struct diag *diag)
{
	AUTO_CONFIG struct config config = { 0 };
	TRY(target_located(config_parse(&config, INPUT_NAME, trial->bytes, trial->size, diag), diag));

	const struct config_settings *settings = &config.settings;
	REQUIRE(!settings->remote || (*settings->remote != '-' && !strchr(settings->remote, ':')));
	AUTO_FREE char *plan = plan_to_text(&settings->plan, PLAN_ANY);
	DESCRIBE(trial->found, settings->ignore, settings->remote, plan);
	ARRAY_FOREACH(window, &config.windows) {
		const struct series *pattern = &window->pattern;
		REQUIRE(window->spec && window->line > 0);
		DESCRIBE(trial->found, pattern->env, pattern->test, pattern->way, pattern->metric,
			 window->spec);
	}
	ARRAY_FOREACH(way, &config.ways) {
		REQUIRE(config_find_way(&config, way->name) == way);
		DESCRIBE(trial->found, way->name, way->flags);
		describe_texts(trial->found, way->variables.items, way->variables.count);
	}
	ARRAY_FOREACH(test, &config.tests)
		describe_test(&config, test, trial->found);
	return 0;
}
