/* run.c: the few rules that every source of runs shares: how an id is made, how the state of a reading is
 * spelled in files, and which names are allowed. */
#include "model/run.h"

#include <string.h>
#include <unistd.h>

#include "model/series.h"
#include "util/array.h"
#include "util/clock.h"

static const char *const state_names[] = {
	[READING_COUNTED] = "counted",
	[READING_SCALED] = "scaled",
	[READING_UNMEASURED] = "unmeasured",
	[READING_UNAVAILABLE] = "unavailable",
};

bool run_is_of_compilation(const struct run *run)
{
	return run->n_readings > 0 && metric_is_of_compilation(run->readings[0].metric);
}

uint64_t run_new_id(void)
{
	/* A sandbox that refuses random bytes must not keep a test from running. */
	uint64_t id;
	return getentropy(&id, sizeof(id)) == 0 ? id : (uint64_t)clock_read_ns(CLOCK_REALTIME);
}

const char *reading_state_name(enum reading_state state)
{
	return state_names[state];
}

int reading_state_parse(const char *name, enum reading_state *ret)
{
	for (size_t i = 0; i < LENGTH(state_names); i++) {
		if (strcasecmp(name, state_names[i]) == 0) {
			*ret = (enum reading_state)i;
			return 0;
		}
	}
	return -EINVAL;
}

int name_check(const char *what, const char *name, struct diag *diag)
{
	if (!*name)
		return diag_fail(diag, -EINVAL, NULL, "the %s is empty", what);
	if (strnlen(name, NAME_MAX_BYTES + 1) > NAME_MAX_BYTES)
		return diag_fail(diag, -EINVAL, NULL, "the %s '%.40s…' is over the limit of %d bytes", what,
				 name, NAME_MAX_BYTES);
	return 0;
}

void run_keep_texts(struct run *run, struct arena *arena)
{
	const char **texts[] = { &run->env,
				 &run->test,
				 &run->way,
				 &run->command,
				 &run->counter,
				 &run->machine.cpu,
				 &run->machine.kernel,
				 &run->machine.conditions };

	for (size_t i = 0; i < LENGTH(texts); i++)
		arena_keep(arena, texts[i]);
}
