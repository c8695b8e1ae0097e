/* memory.c: the allocation functions of memory.h, and the one place where perfward exits for lack of memory.
 * Nothing on that way out allocates. */
#include "util/memory.h"

#include <stdlib.h>
#include <unistd.h>

#include "util/diag.h"

static struct last_act last_act;
static pid_t last_actor;

struct last_act memory_set_last_act(struct last_act act)
{
	struct last_act before = last_act;
	last_act = act;
	last_actor = getpid();
	return before;
}

void memory_exhausted(void)
{
	struct last_act act = last_act;
	last_act.perform = NULL;

	diag_warn(NULL, "out of memory");
	if (act.perform && last_actor == getpid())
		act.perform(act.context);
	_exit(EXIT_OURS);
}

void *memory_alloc(size_t count, size_t item_size)
{
	return MEMORY_CHECK(calloc(count ?: 1, item_size));
}

void *memory_resize(void *block, size_t count, size_t item_size)
{
	return MEMORY_CHECK(reallocarray(block, count, item_size));
}
