/* facts.c: asking a target what it is. */
#include "target/target.h"
#include "util/text.h"

static int ask(struct target *target, const char *const *argv, struct arena *arena, const char **ret,
	       struct diag *diag)
{
	AUTO_FREE char *answer = NULL;
	TRY(target_capture(target, argv, &answer, diag));
	*ret = text_trim(answer);
	arena_keep(arena, ret);
	return 0;
}

int target_describe(struct target *target, struct arena *arena, struct target_facts *ret, struct diag *diag)
{
	TRY(ask(target, WORDS("cat", "/proc/cpuinfo"), arena, &ret->cpuinfo, diag));
	TRY(ask(target, WORDS("ls", TARGET_PMU_FOLDER), arena, &ret->pmus, diag));
	TRY(ask(target, WORDS("cat", "/proc/sys/kernel/osrelease"), arena, &ret->kernel, diag));
	TRY(ask(target, WORDS(target_perf(target), "--version"), arena, &ret->tools, diag));

	const char *version = text_after_prefix(ret->tools, "perf version ");
	if (version)
		ret->tools = arena_printf(arena, "perf %s", version);
	return 0;
}
