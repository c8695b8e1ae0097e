/* wrapper.c: from a spool's plan and a command to the plan for that one test. Two calls under one name count
 * as the same command if they have the same words and folder and, where the user chose the name, the same
 * input and variables too. */
#include "suite/wrapper.h"

#include "driver/driver.h"
#include "harness/harness.h"
#include "plan/selection.h"
#include "suite/spool.h"
#include "util/hash.h"
#include "util/text.h"

/* A shell keeps some variables for itself, and ours only say how to measure. */
static uint64_t hash_variables(void)
{
	uint64_t sum = 0;
	for (char **variable = environ; *variable; variable++) {
		bool counts = true;
		for (const char *const *start = WORDS("_=", "OLDPWD=", "SHLVL=", "PERFWARD_"); *start;
		     start++)
			counts &= !text_after_prefix(*variable, *start);
		sum += counts ? hash_text(HASH_START, *variable) : 0;
	}
	return sum;
}

static uint64_t identify_command(const struct plan *plan, enum name_source source, const char *const *command)
{
	if (source == NAME_OF_SCRIPT)
		return run_new_id();

	AUTO_FREE char *folder = realpath(plan->cwd ?: ".", NULL);
	uint64_t hash = hash_text(HASH_START, folder ?: "");
	for (; *command; command++)
		hash = hash_text(hash, *command);
	if (source != NAME_OF_COMMAND)
		return hash;

	/* A pipe has no path, and so any two pipes count as the same input. */
	AUTO_FREE char *input = realpath(plan->stdin_path ?: "/dev/stdin", NULL);
	return hash_text(hash, input ?: "") + hash_variables();
}

int wrapper_claim_name(const char *spool, struct plan *plan, enum name_source source,
		       const char *const *command, struct arena *arena, struct diag *diag)
{
	int number = spool_claim_name(spool, plan, identify_command(plan, source, command));
	if (number == 1)
		return 0;
	if (source == NAME_OF_COMMAND) {
		AUTO_FREE char *line = text_shell_join(command);
		AUTO_FREE char *folder = realpath(plan->cwd ?: ".", NULL);
		return diag_fail(
			diag, -EEXIST, "give each a name of its own with -n, or a way with -w",
			"that name was given both to '%.200s' in '%.200s' and to another command, folder, "
			"input or set of variables",
			line, folder ?: ".");
	}
	if (source != NAME_OF_SCRIPT) {
		diag_set(
			diag,
			"they must start in the same order every time, or else get names or ways of their own",
			"several commands are named '%s', so the later ones are numbered, as in '%s #2'",
			plan->name, plan->name);
		spool_add_warning(spool, diag);
	}
	plan->name = arena_printf(arena, "%s #%d", plan->name, number);
	return 0;
}

/* CTest looks for a test's program in the test's folder before it searches PATH. */
static void find_program_here(struct wrapper *wrapper)
{
	const char **program = &wrapper->command.items[0];
	AUTO_FREE char *cwd = getcwd(NULL, 0);
	AUTO_FREE char *found = NULL;

	if (cwd && **program != '/' &&
	    spawn_find(arena_printf(&wrapper->arena, "%s/%s", cwd, *program), &found) == 0)
		*program = arena_strdup(&wrapper->arena, found);
}

/* NULL unless the command is one case of a harness, which will add the case's own name. */
static const char *find_owner(const struct driver *driver, const struct plan *plan,
			      const char *const *command)
{
	AUTO(harness_call_close) struct harness_call call = { 0 };

	if (!plan->cases || !driver->owner_of_case)
		return NULL;
	harness_call_open(&call, plan, command);
	return harness_recognise(&call) ? driver->owner_of_case() : NULL;
}

int wrapper_open(struct wrapper *wrapper, const char *spool, const struct plan *given,
		 const char *const *command, struct diag *diag)
{
	struct plan *plan = &wrapper->plan;

	string_list_extend(&wrapper->command, command);
	TRY(spool_read_plan(spool, &wrapper->arena, plan, diag));
	const struct driver *driver = driver_named(plan->driver_name);
	wrapper->may_leave_out = !driver || driver->independent;
	if (!driver)
		return 0;

	plan_inherit(plan, given, PLAN_ANY);
	if (driver->finds_programs_here)
		find_program_here(wrapper);
	if (driver->identify)
		TRY(driver->identify(spool, command, &wrapper->arena, &plan->name, diag));
	if (!plan->name && driver->nests)
		array_free(&plan->variables);
	if (!plan->name)
		return 0;

	plan->in_turns |= string_list_contains(&plan->tests_in_turns, plan->name);
	plan->runs_all_cases = string_list_contains(&plan->tests_with_all_cases, plan->name);

	/* Where each case is a test already, --cases would only take its start-up out of its count. */
	if (driver->owner_of_case) {
		plan_withdraw(plan, "cases");
		plan->full = false;
	}
	const char *owner = find_owner(driver, plan, command);
	plan->name = owner ?: plan->name;

	/* A driver that lists its tests has made their names unique. */
	if (!driver->list && !owner)
		TRY(wrapper_claim_name(spool, plan, NAME_OF_TEST, command, &wrapper->arena, diag));

	AUTO_SELECTION struct selection selection = { 0 };
	TRY(selection_open(&selection, plan, diag));
	if (!selection_takes(&selection, plan->name, plan->way, false)) {
		if (plan->only.count == 0 && selection_names(plan, plan->name, plan->way))
			spool_note_left_out(spool);
		plan->name = NULL;
		wrapper->left_out = driver->independent;
	}
	return 0;
}

void wrapper_close(struct wrapper *wrapper)
{
	plan_free(&wrapper->plan);
	array_free(&wrapper->command);
	arena_free(&wrapper->arena);
}

const char *wrapper_join_gate(const struct project *project, struct plan *plan, struct arena *arena)
{
	const char *spool = text_getenv(SPOOL_VARIABLE);
	AUTO_PLAN struct plan of_gate = { 0 };
	struct diag ignored;

	if (!spool || spool_read_plan(spool, arena, &of_gate, &ignored) < 0)
		return NULL;
	bool is_for_gate = text_equal(of_gate.store, project->store_path) &&
			   text_equal(of_gate.commit, project->given_commit);
	if (!is_for_gate && !plan_is_unstored(&of_gate))
		return NULL;
	plan_inherit(plan, &of_gate, PLAN_ANY);
	return spool;
}
