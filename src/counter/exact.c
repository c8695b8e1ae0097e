/* exact.c: the counter that runs the command under our own Valgrind tool, src/vgtool. Each process adds its
 * instructions to a ledger in shared memory, so we can read the total at any time, which regions need. */
#include <string.h>
#include <sys/param.h>

#include "counter/valgrind.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/text.h"
#include "vgtool/places.h"

struct exact {
	struct counter counter;
	struct handoff handoff;
	char *tool;
	bool regions;
	bool on;
	uint64_t total_at_on;
	uint64_t counted; /* in the stretches that have ended */
};

static int find_tool(char **ret, struct diag *diag)
{
	static const char *const places[] = { VGTOOL_INSTALLED, VGTOOL_IN_BUILD_TREE };
	AUTO_FREE char *own = NULL;

	TRY(file_own_path(&own, diag));
	for (size_t i = 0; i < LENGTH(places); i++) {
		AUTO_FREE char *path = text_printf("%.*s/%s", (int)(strrchr(own, '/') - own), own, places[i]);
		if (access(path, X_OK) == 0) {
			*ret = TAKE(path);
			return 0;
		}
	}
	return diag_fail(diag, -ENOENT, "on x86-64 or arm64, install valgrind and build perfward again",
			 "the exact counter's tool is not built, or not at " VGTOOL_INSTALLED " from '%s'",
			 own);
}

static int exact_available(const struct counter_request *request, struct diag *diag)
{
	AUTO_FREE char *tool = NULL;

	(void)request;
	return find_tool(&tool, diag);
}

static void exact_close(struct counter *counter)
{
	struct exact *exact = (struct exact *)counter;

	valgrind_ledger_close(&exact->handoff);
	free(exact->tool);
	free(exact);
}

DEFINE_CLEANUP(struct counter *, exact_close)

static int exact_open(const struct counter_request *request, struct counter **ret, struct diag *diag)
{
	struct exact *exact = memory_alloc(1, sizeof(*exact));
	AUTO(exact_closep) struct counter *counter = &exact->counter;

	TRY(find_tool(&exact->tool, diag));
	TRY(valgrind_ledger_open(LEDGER_SLOTS, &exact->handoff, diag));
	exact->counter = (struct counter){ .kind = &counter_exact, .version = "valgrind " VGTOOL_VALGRIND };
	exact->handoff.tool = exact->tool;
	exact->handoff.ledger->files.started_ns = request->started_ns;
	exact->handoff.ledger->steady.parts = request->steady;
	exact->regions = request->regions;
	*ret = TAKE(counter);
	return 0;
}

static int exact_exec(struct counter *counter, const char *path, char *const argv[], char *const envp[])
{
	struct exact *exact = (struct exact *)counter;
	struct program program;

	TRY(program_open(path, envp, &program));
	return handoff_exec(&exact->handoff, &program, path, argv, envp);
}

/* The sum of all slots. If a mark is given, it stands for the slot of the process that left it. */
static int read_total(const struct exact *exact, const struct ledger_mark *mark, uint64_t *ret,
		      struct diag *diag)
{
	uint32_t used = __atomic_load_n(&exact->handoff.ledger->slots_used, __ATOMIC_SEQ_CST);

	*ret = 0;
	for (uint32_t slot = 0; slot < used; slot++) {
		uint64_t lanes[LEDGER_LANES];
		if (pread(exact->handoff.ledger_fd, lanes, sizeof(lanes), (off_t)ledger_slot_offset(slot)) !=
		    sizeof(lanes))
			return diag_fail(diag, -EIO, NULL,
					 "the shared memory that holds the count is damaged");
		*ret += mark && mark->slot == slot ? mark->count : ledger_slot_count(lanes);
	}
	return 0;
}

static int switch_to(struct exact *exact, bool on, const struct ledger_mark *mark, struct diag *diag)
{
	uint64_t total;

	if (on == exact->on)
		return 0;
	TRY(read_total(exact, mark, &total, diag));
	if (on)
		exact->total_at_on = total;
	else if (total > exact->total_at_on)
		exact->counted += total - exact->total_at_on;
	exact->on = on;
	return 0;
}

static int exact_toggle(struct counter *counter, bool on, struct diag *diag)
{
	struct exact *exact = (struct exact *)counter;
	struct ledger_mark *shared = &exact->handoff.ledger->marks[on];
	bool fresh = __atomic_exchange_n(&shared->fresh, 0, __ATOMIC_SEQ_CST);
	struct ledger_mark mark = *shared;

	return switch_to(exact, on, fresh && exact->regions ? &mark : NULL, diag);
}

static int exact_read(struct counter *counter, struct count *counts, struct arena *arena, struct diag *diag)
{
	struct exact *exact = (struct exact *)counter;
	const struct ledger *ledger = exact->handoff.ledger;

	TRY(switch_to(exact, false, NULL, diag));
	counts[0] = (struct count){ .state = READING_COUNTED, .value = exact->counted };
	if (exact->counted == 0) {
		counts[0] =
			(struct count){ .state = READING_UNMEASURED, .why = "no instruction was counted" };
	} else {
		valgrind_remark(ledger, &counts[0], arena);
	}
#ifdef __x86_64__
	/* The core computes some floating point differently, which can change the way that a program takes.
	 */
	if (ledger->is_core_alone)
		counter->version = "valgrind " VGTOOL_VALGRIND " (portable core)";
#endif
	counter->causes = ledger->steady.causes;
	valgrind_explain(ledger, &counts[0], arena);
	return 0;
}

/* The command could have scribbled on the list, and a process that was killed may have left a hole in it. */
static void exact_list_files(struct counter *counter, struct keyset *files)
{
	const struct ledger_files *listed = &((struct exact *)counter)->handoff.ledger->files;
	const char *end = listed->entries + MIN(listed->size, LEDGER_FILE_BYTES);

	for (const char *entry = listed->entries; entry < end;) {
		size_t length = strnlen(entry, end - entry);
		if (length > 1 && entry[1] == '/')
			keyset_add_bytes(files, entry, length, NULL);
		entry += length + 1;
	}
}

const struct counter_kind counter_exact = {
	.name = "exact",
	.metrics = (const struct counter_metric[]){ { "instructions:exact" }, { 0 } },
	.awaits_orphans = true,
	.slows = true,
	.steadies = true,
	.available = exact_available,
	.open = exact_open,
	.exec = exact_exec,
	.toggle = exact_toggle,
	.read = exact_read,
	.list_files = exact_list_files,
	.close = exact_close,
};
