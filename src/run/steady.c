/* steady.c: what --steady asks of a run. The exact counter's tool holds most parts still. This file reads the
 * plan, sets the variables that quiet runtimes, and records among the conditions what was held. */
#include <sched.h>
#include <string.h>

#include "model/conditions.h"
#include "run/job.h"
#include "util/text.h"
#include "util/variables.h"

#define SEPARATORS ", \t"

/* In the order of the bits of enum steady_part. */
static const char *const part_names[] = { "random", "clock", "threads", "cores", "runtimes", "variables" };
#define ALL_PARTS ((1U << LENGTH(part_names)) - 1)

/* docs/steady.md gives the reason for each, and what it costs. */
static const struct {
	const char *name, *value;
} runtime_settings[] = {
	{ "OMP_WAIT_POLICY", "passive" },
	{ "NODE_OPTIONS", "--v8-pool-size=1" },
	{ "JAVA_TOOL_OPTIONS", STEADY_JAVA_OPTIONS },
	{ "GOGC", "3200" },
	{ "GOMEMLIMIT", "1GiB" },
	{ "PYTHONDONTWRITEBYTECODE", "1" },
};

static const char *name_parts(unsigned parts, struct arena *arena)
{
	const char *text = NULL;

	for (size_t i = 0; i < LENGTH(part_names); i++)
		if (parts & 1U << i)
			text = text ? arena_printf(arena, "%s, %s", text, part_names[i]) : part_names[i];
	return text;
}

int steady_parts_of(const struct plan *plan, unsigned *ret, struct diag *diag)
{
	AUTO_ARENA struct arena arena = { 0 };
	char *rest = arena_strdup(&arena, plan->steady_except ?: "");

	*ret = plan->steady ? ALL_PARTS : 0;
	for (const char *name; (name = strtok_r(rest, SEPARATORS, &rest));) {
		size_t i = 0;
		while (i < LENGTH(part_names) && strcasecmp(part_names[i], name) != 0)
			i++;
		if (i == LENGTH(part_names))
			return diag_fail(
				diag, -EINVAL,
				arena_printf(&arena, "its parts are %s", name_parts(ALL_PARTS, &arena)),
				"steady-except: --steady has no part '%s'", name);
		*ret &= ~(1U << i);
	}
	return 0;
}

/* Paired timing is there to see what a count cannot, so it leaves compilers and collectors as they are. */
static unsigned parts_held(const struct job *job)
{
	unsigned beyond = (job->kind->steadies ? 0 : STEADY_PARTS_OF_THE_TOOL) |
			  (job->plan->rehearsal ? STEADY_RUNTIMES : 0);

	return job->counting.steady & ~beyond;
}

bool job_cleans_variables(const struct job *job)
{
	return job->plan->clean_env || job->counting.steady & STEADY_VARIABLES;
}

void job_steady_runtimes(struct job *job)
{
	const char *beyond = name_parts(job->counting.steady & ~parts_held(job), &job->arena);

	if (beyond && !plan_is_uncounted(job->plan))
		diag_warn(
			arena_printf(&job->arena, "use --counter exact, or add --steady-except '%s'", beyond),
			"under the %s counter, --steady leaves these as they are: %s", job->kind->name,
			beyond);
	for (size_t i = 0; i < LENGTH(runtime_settings) && parts_held(job) & STEADY_RUNTIMES; i++)
		if (!variables_get(job->envp.items, runtime_settings[i].name))
			words_add(&job->envp, &job->arena, "%s=%s", runtime_settings[i].name,
				  runtime_settings[i].value);
}

void job_describe_steadiness(struct job *job, string_list *entries)
{
	struct arena *arena = &job->arena;
	unsigned held = parts_held(job);
	const char *left_out = name_parts(ALL_PARTS & ~held, arena);
	cpu_set_t cpus;

	if (held & STEADY_CORES || sched_getaffinity(0, sizeof(cpus), &cpus) == 0)
		conditions_add(
			entries, arena, CONDITION_CORES,
			arena_printf(arena, "%d", held & STEADY_CORES ? STEADY_N_CORES : CPU_COUNT(&cpus)));
	conditions_add(entries, arena, CONDITION_CLEAN_ENV,
		       !job_cleans_variables(job)                       ? "no"
		       : full_keeps_variable(job->plan, "PATH=", arena) ? CLEAN_ENV_OF_FULL
									: "yes");
	if (held)
		conditions_add(entries, arena, CONDITION_STEADY,
			       left_out ? arena_printf(arena, "except %s", left_out) : "yes");
	conditions_add(entries, arena, TAG_NOISE, name_parts(job->causes & ~held, arena));
}
