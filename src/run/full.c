/* full.c: fits the parts of --full to one test on this machine. A part that was asked for by name is left as
 * it is, with its errors. One that is only implied gives way, so that --full works wherever a plain run does.
 */
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "run/job.h"
#include "util/hash.h"
#include "util/text.h"
#include "util/variables.h"

enum {
	/* After this long, times the scale for Valgrind, a test is taken to hang because it is held steady.
	 */
	STEADY_PATIENCE_S = 60
};

static void withdraw(struct plan *plan, const char *part, const char **names, struct arena *arena)
{
	if (plan_withdraw(plan, part))
		*names = arena_printf(arena, "%s%s--%s", *names ?: "", *names ? ", " : "", part);
}

const char *run_fit_to_counter(struct plan *plan, bool is_on_target, struct arena *arena)
{
	const struct counter_kind *kind;
	const char *names = NULL;
	struct diag ignored;

	if (is_on_target) {
		for (const char *const *part = WORDS("costs", "steady", "cases"); *part; part++)
			withdraw(plan, *part, &names, arena);
		return names ? arena_printf(arena, "--full goes without %s on a target", names) : NULL;
	}
	if (plan->implied.count == 0 || run_choose_counter(plan, &kind, &ignored) < 0)
		return NULL;
	if (counter_exact.available(&(struct counter_request){ 0 }, &ignored) < 0 || kind == &counter_none)
		withdraw(plan, "costs", &names, arena);
	if (!kind->steadies)
		withdraw(plan, "steady", &names, arena);
	if (!kind->split)
		withdraw(plan, "cases", &names, arena);
	return names ? arena_printf(arena, "--full goes without %s under the %s counter", names, kind->name)
		     : NULL;
}

void run_fit_to_test(struct plan *plan)
{
	if (string_list_contains(&plan->delicate_tests, plan->name)) {
		plan_withdraw(plan, "steady");
		plan_withdraw(plan, "cases");
	}

	/* Only a gate can run the test again. */
	if (plan_implies(plan, "steady") && plan->ambient.count > 0 && plan->timeout_s == 0 &&
	    !plan_is_uncounted(plan))
		plan->timeout_s = STEADY_PATIENCE_S * run_valgrind_scale(plan);
}

const char *run_mark_ambient(const char *variable, struct arena *arena)
{
	return arena_printf(arena, "%" PRIx64, hash_text(HASH_START, variable));
}

const char *run_mark_piped_input(struct arena *arena)
{
	struct stat status;

	if (fstat(STDIN_FILENO, &status) < 0 || !S_ISFIFO(status.st_mode))
		return NULL;
	return arena_printf(arena, "pipe %ju", (uintmax_t)status.st_ino);
}

bool full_is_fed_by_pipe(const struct plan *plan)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *mark = plan->full && !plan->stdin_path ? run_mark_piped_input(&arena) : NULL;
	return mark && !string_list_contains(&plan->ambient, mark);
}

bool full_keeps_variable(const struct plan *plan, const char *variable, struct arena *arena)
{
	const char *name = arena_strndup(arena, variable, strcspn(variable, "="));

	if (!plan_implies(plan, "steady") || plan->clean_env ||
	    text_matches_any(WORDS("_", "PWD", "OLDPWD", "SHLVL", "PERFWARD_*"), name))
		return false;
	return text_matches_any(WORDS("*PATH", "LD_PRELOAD"), name) ||
	       (plan->ambient.count > 0 &&
		!string_list_contains(&plan->ambient, run_mark_ambient(variable, arena)));
}

/* Most runtimes and harnesses name the common ones, and do the same work without them. */
void full_list_dropped(const struct plan *plan, const char *const *given, struct keyset *ret)
{
	static const char *const common[] = { "HOME",  "USER",  "LOGNAME",    "SHELL",  "HOSTNAME",
					      "*TERM", "LANG*", "LC_*",       "TMPDIR", "*PWD",
					      "SHLVL", "CI",    "PERFWARD_*", NULL };
	AUTO_ARRAY string_list own = { 0 };
	AUTO_ARENA struct arena arena = { 0 };

	if (!plan_implies(plan, "steady") || plan->clean_env)
		return;
	variables_copy(&own, NULL);
	ARRAY_FOREACH(variable, &own) {
		const char *name = arena_strndup(&arena, *variable, strcspn(*variable, "="));
		if (!variables_get(given, name) && !text_matches_any(common, name))
			keyset_add(ret, name, NULL);
	}
}
