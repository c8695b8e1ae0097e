/* describe.c: fills the part of a plan that tells each run about its conditions, with what only gate can
 * know: the project, the suite, the build and what lay in the checkout before. */
#include <inttypes.h>
#include <string.h>

#include "driver/driver.h"
#include "model/conditions.h"
#include "run/identity.h"
#include "run/run.h"
#include "suite/measuring.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/hash.h"
#include "util/text.h"

static uint64_t hash_list(uint64_t hash, const string_list *list)
{
	ARRAY_FOREACH(item, list)
		hash = hash_text(hash, *item);
	return hash_text(hash, "");
}

static const char *spell_hash(uint64_t hash, struct arena *arena)
{
	return arena_printf(arena, "%016" PRIx64, hash);
}

/* Two suites have one fingerprint if they would give the same series at the same commit. */
static int tag_suite(struct measuring *measuring, struct diag *diag)
{
	const struct plan *plan = &measuring->plan, *asked = measuring->asked;
	struct arena *arena = &measuring->arena;
	const struct counter_kind *counter;
	TRY(run_choose_counter(plan, &counter, diag));

	AUTO_FREE char *driver = asked->driver.count ? text_shell_join(asked->driver.items) : text_copy("");
	uint64_t hash =
		hash_text(HASH_START, arena_replace(arena, driver, measuring->checkout->project->root, "."));
	hash = hash_text(hash, arena_printf(arena, "%s %d %d", counter->name, plan->stats, plan->region));
	hash = plan->cases ? hash_text(hash, plan->full ? "cases and wholes" : "cases") : hash;
	hash = hash_text(hash, basename(measuring->context->config->path ?: ""));
	hash = hash_list(hash_list(hash, &plan->events), &asked->ways);
	const char *part = asked->only.count || asked->tests.count || asked->name ? "part" : asked->shard ?: "1/1";
	conditions_add(&measuring->described.conditions, arena, TAG_SUITE,
		       arena_printf(arena, "%s %s", spell_hash(hash, arena), part));
	return 0;
}

const char *suite_manner(const struct plan *plan, const struct config *config, const struct project *project,
			 struct arena *arena)
{
	const struct counter_kind *counter = &counter_none;
	run_choose_counter(plan, &counter, &(struct diag){ 0 });

	AUTO_FREE char *driver = plan->driver.count ? text_shell_join(plan->driver.items) : text_copy("");
	const char *what = arena_printf(arena, "%s\n%s\n%s\n%s\n%s", plan->folder ?: "", driver,
					plan->build ?: "", plan->env, plan->shard ?: "1/1");
	const char *how = arena_printf(arena, "%s %d%d%d%d%d%d%d %d %s", counter->name, plan->full,
				       plan->costs, plan->steady, plan->cases, plan->clean_env, plan->region,
				       plan->stats, plan->repeats, plan->steady_except ?: "");
	uint64_t hash = hash_text(hash_text(HASH_START, arena_replace(arena, what, project->root, ".")), how);
	hash = hash_list(hash_list(hash, &plan->events), &plan->keep_env);
	ARRAY_FOREACH(test, &config->tests)
		hash = hash_list(hash_text(hash, test->name), &test->ways);
	return spell_hash(hash_list(hash_list(hash, &plan->tests), &plan->ways), arena);
}

static int pass_on_leftovers(struct measuring *measuring, struct diag *diag)
{
	struct plan *described = &measuring->described;
	const string_list *leftovers = &measuring->checkout->leftovers;
	AUTO_FCLOSE FILE *out = NULL;

	TRY(driver_create(measuring->calls_spool, "leftovers", &out, diag));
	ARRAY_FOREACH(name, leftovers)
		fwrite(*name, 1, strlen(*name) + 1, out);
	described->leftovers = arena_printf(&measuring->arena, "%s/leftovers", measuring->calls_spool);
	conditions_add(&described->conditions, &measuring->arena, TAG_LEFTOVERS,
		       conditions_summarise(leftovers, hash_list(HASH_START, leftovers), &measuring->arena));
	return file_close(&out, described->leftovers, diag);
}

/* A makefile often includes one that git does not track, for a person's own flags. */
static const char *describe_makefiles(struct measuring *measuring)
{
	AUTO_ARRAY string_list names = { 0 };
	ARRAY_FOREACH(name, &measuring->checkout->leftovers)
		if (text_ends_with(*name, ".mk") || text_ends_with(*name, ".mak"))
			string_list_add(&names, *name);
	return identity_of_files(measuring->described.root, &names, &measuring->arena);
}

static void find_compilers(struct measuring *measuring)
{
	struct surroundings *surroundings = &measuring->surroundings;
	const struct config *config = measuring->defining ?: measuring->context->config;

	surroundings_find_compilers(surroundings, measuring->plan.build);
	if (measuring->asked->driver.count > 0)
		return;
	ARRAY_FOREACH(test, &config->tests) {
		surroundings_find_compilers(surroundings, test->setup);
		surroundings_find_compilers(surroundings, test->compile);
	}
	ARRAY_FOREACH(way, &config->ways)
		ARRAY_FOREACH(variable, &way->variables)
			surroundings_find_compilers(surroundings, *variable);
}

int measuring_describe_suite(struct measuring *measuring, struct diag *diag)
{
	struct checkout *checkout = measuring->checkout;
	const struct project *project = checkout->project;
	struct surroundings *surroundings = &measuring->surroundings;
	struct plan *described = &measuring->described;
	string_list *entries = &described->conditions;
	struct arena *arena = &measuring->arena;

	described->root = checkout_path(checkout, project->root);
	described->started_ns = arena_printf(arena, "%" PRId64, checkout->opened_ns);
	described->users_root = checkout->is_own ? NULL : project->root;
	*surroundings = (struct surroundings){ measuring->variables.items, described->root };
	find_compilers(measuring);
	ARRAY_FOREACH(test, &measuring->plan.delicate_tests)
		string_list_add(&described->delicate_tests, *test);

	TRY(checkout_list_leftovers(checkout, diag));
	if (project->git && !project->git->bare)
		TRY(pass_on_leftovers(measuring, diag));
	TRY(tag_suite(measuring, diag));
	conditions_add(entries, arena, TAG_PROJECT,
		       config_project(measuring->context->config, project->root) ?: ".");
	conditions_add(entries, arena, TAG_SCRATCH, checkout->is_own ? NULL : "");
	if (measuring->asked->build)
		conditions_add(
			entries, arena, "build command",
			conditions_disguise(arena_replace(arena, measuring->asked->build, project->root, "."),
					    arena));
	surroundings_add_mentioned(surroundings, measuring->plan.build, NULL, entries);
	if (measuring->plan.build || surroundings->asked.count > 0 || measuring->plan.driver.count > 0) {
		surroundings_add_build_variables(surroundings, entries);
		conditions_add(entries, arena, "untracked makefiles", describe_makefiles(measuring));
	}
	surroundings_add_compilers(surroundings, entries);
	return 0;
}

void measuring_describe_variables(struct measuring *measuring)
{
	if (!measuring->plan.full)
		return;

	/* The list is never empty, so it also tells a wrapper that it is under a gate. */
	string_list_add(&measuring->described.ambient, run_mark_piped_input(&measuring->arena) ?: "");
	ARRAY_FOREACH(variable, &measuring->variables)
		string_list_add(&measuring->described.ambient,
				run_mark_ambient(*variable, &measuring->arena));
}

void measuring_describe_build(struct measuring *measuring, const struct build_facts *facts, struct plan *plan)
{
	struct surroundings *surroundings = &measuring->surroundings;
	const char *root = measuring->described.root;
	struct arena *arena = &measuring->arena;
	AUTO_FREE char *source = facts->source ? realpath(facts->source, NULL) : NULL;
	AUTO_ARRAY string_list options = { 0 };

	ARRAY_FOREACH(line, &facts->commands) {
		surroundings_find_compilers(surroundings, *line);
		surroundings_add_mentioned(surroundings, *line, NULL, &plan->conditions);
	}
	surroundings_add_compilers(surroundings, &plan->conditions);
	ARRAY_FOREACH(option, &facts->options)
		string_list_add(&options,
				arena_replace(arena,
					      arena_replace(arena, *option, facts->folder ?: "", "BUILD"),
					      root, "."));
	if (options.count > 0)
		conditions_add(&plan->conditions, arena, "build options",
			       conditions_of_settings(&options, arena));

	conditions_add(&plan->conditions, arena, TAG_SOURCE, source ? text_from_folder(source, root) : NULL);
	if (source && facts->folder && !text_below_folder(source, facts->folder))
		plan->build_dir = facts->folder;
}

void measuring_describe_test(struct measuring *measuring, const struct config_test *test,
			     const struct config_way *way, const string_list *own, struct plan *plan)
{
	struct arena *arena = &measuring->arena;
	const char *const commands[] = { test->setup, test->compile, test->run, way->flags };
	const struct plan *section = &test->plan;

	uint64_t hash = HASH_START;
	for (size_t i = 0; i < LENGTH(commands); i++) {
		hash = hash_text(hash, commands[i] ?: "");
		surroundings_add_mentioned(&measuring->surroundings, commands[i], own->items,
					   &plan->conditions);
	}
	conditions_add(&plan->conditions, arena, TAG_COMMANDS,
		       spell_hash(hash_list(hash, &way->variables), arena));

	hash = hash_text(hash_text(HASH_START, test->folder ?: ""), section->stdin_path ?: "");
	hash = hash_list(hash_list(hash, &test->variables), &section->stat_values);
	hash = hash_list(hash_list(hash, &section->stat_sizes), &section->stat_commands);
	conditions_add(&plan->conditions, arena, TAG_DEFINITION, spell_hash(hash, arena));
	ARRAY_FOREACH(command, &section->stat_commands)
		surroundings_add_mentioned(&measuring->surroundings, *command, own->items, &plan->conditions);
}
