/* exact.c: the counter that runs the command under our own Valgrind tool, src/vgtool. Each process adds its
 * instructions and other costs to a ledger in shared memory, so we can read the totals at any time, which
 * regions need. */
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "counter/exact_attribution.h"
#include "counter/exact_costs.h"
#include "counter/exact_gaps.h"
#include "counter/valgrind.h"
#include "model/costs.h"
#include "model/unit.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/text.h"
#include "vgtool/places.h"

struct exact {
	struct counter counter;
	struct handoff handoff;
	char *tool;
	bool on;
	bool has_costs;
	struct tally total_at_on;
	bool has_split;
	struct gap_watch gaps;
	struct attributing attributing;

	/* Of the stretches that have ended since the last split. */
	struct tally counted;
	bool has_stretch;
	bool has_gap;
};

static const struct counter_metric metrics[] = {
	{ "instructions:exact" },
	[1 + COST_SYSCALLS] = { COST_SYSCALLS_NAME, NULL, true },
	[1 + COST_COPIED_BYTES] = { COST_COPIED_BYTES_NAME, UNIT_BYTES, true },
	[1 + COST_ALLOCATIONS] = { COST_ALLOCATIONS_NAME, NULL, true },
	[1 + COST_ALLOCATED_BYTES] = { COST_ALLOCATED_BYTES_NAME, UNIT_BYTES, true },
	[1 + COST_PEAK_HEAP] = { COST_PEAK_HEAP_NAME, UNIT_BYTES, true },
	{ 0 },
};

const struct counter_metric *const counter_costs = metrics + 1;

static int find_tool(char **ret, struct diag *diag)
{
	AUTO_FREE char *own = NULL;

	TRY(file_find_own_part(WORDS(VGTOOL_INSTALLED, VGTOOL_IN_BUILD_TREE), ret, diag));
	if (*ret)
		return 0;
	TRY(file_own_path(&own, diag));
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

	attributing_close(&exact->attributing);
	valgrind_ledger_close(&exact->handoff);
	free(exact->tool);
	free(exact);
}

DEFINE_CLEANUP(struct counter *, exact_close)

static void describe_channel(const struct counter_request *request, struct ledger_channel *channel)
{
	struct stat control, ack;

	if (!(request->regions || request->cases) || fstat(request->control_fd, &control) < 0 ||
	    fstat(request->ack_fd, &ack) < 0)
		return;
	channel->device = control.st_dev;
	channel->control_inode = control.st_ino;
	channel->ack_inode = ack.st_ino;
	channel->knows_cases = request->cases;
	channel->knows_regions = request->regions;
}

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
	exact->handoff.ledger->costs.is_wanted = exact->has_costs = request->costs != 0;
	describe_channel(request, &exact->handoff.ledger->channel);
	if (request->attribution)
		TRY(attributing_open(&exact->attributing, request->attribution, exact->handoff.ledger, diag));
	exact->counter.attribution = exact->attributing.folder;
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
static int read_total(const struct exact *exact, const struct ledger_mark *mark, struct tally *ret,
		      struct diag *diag)
{
	uint32_t used = __atomic_load_n(&exact->handoff.ledger->slots_used, __ATOMIC_SEQ_CST);

	*ret = (struct tally){ .syscalls = mark ? mark->syscalls : exact->handoff.ledger->costs.syscalls };
	for (uint32_t slot = 0; slot < used; slot++) {
		struct {
			uint64_t lanes[LEDGER_LANES];
			struct slot_costs costs;
		} page;
		if (pread(exact->handoff.ledger_fd, &page, sizeof(page), (off_t)ledger_slot_offset(slot)) !=
		    sizeof(page))
			return diag_fail(diag, -EIO, NULL,
					 "the shared memory that holds the count is damaged");

		bool is_marked = mark && mark->slot == slot;
		const struct slot_costs *costs = is_marked ? &mark->costs : &page.costs;
		ret->instructions += is_marked ? mark->count : ledger_slot_count(page.lanes);
		ret->costs.copied_bytes += costs->copied_bytes;
		ret->costs.allocations += costs->allocations;
		ret->costs.allocated_bytes += costs->allocated_bytes;
	}
	return 0;
}

/* What an earlier case, or the time between cases, has left in the ledger must not spoil the next one. */
static void forget_what_is_over(struct exact *exact)
{
	if (!exact->has_gap)
		gaps_forget_ended(&exact->gaps, &exact->handoff);
	if (!exact->has_stretch)
		__atomic_store_n(&exact->handoff.ledger->costs.unseen_heap, UNSEEN_NONE, __ATOMIC_SEQ_CST);
}

static int switch_to(struct exact *exact, bool on, const struct ledger_mark *mark, struct diag *diag)
{
	struct tally total;

	if (on == exact->on)
		return 0;
	if (on && exact->has_split)
		forget_what_is_over(exact);
	TRY(read_total(exact, mark, on ? &exact->total_at_on : &total, diag));
	exact->on = on;
	if (on)
		return 0;
	tally_add_stretch(&exact->counted, &exact->total_at_on, &total);
	exact->has_stretch = true;
	exact->has_gap |= exact->handoff.ledger->n_gaps > 0;
	return 0;
}

static int exact_toggle(struct counter *counter, bool on, struct diag *diag)
{
	struct exact *exact = (struct exact *)counter;
	struct ledger_mark *mark = &exact->handoff.ledger->channel.marks[on];

	attributing_switch(&exact->attributing, on);
	bool is_marked = __atomic_exchange_n(&mark->fresh, 0, __ATOMIC_SEQ_CST);

	/* A process that has left a mark has told the others itself. But if it has not waited for the answers
	 * to its earlier lines, we may have switched off again since. */
	if (!is_marked || (on && exact->has_split))
		costs_switch(&exact->handoff.ledger->costs, on);

	int result = switch_to(exact, on, is_marked ? mark : NULL, diag);
	if (on && is_marked)
		attributing_release(&exact->attributing);
	return result;
}

static void exact_choose(struct counter *counter, unsigned case_number, bool is_wanted)
{
	struct exact *exact = (struct exact *)counter;

	/* Without regions, the command was counted as a whole only until it spoke of cases. */
	attributing_choose(&exact->attributing, case_number, is_wanted,
			   !exact->has_split && !exact->handoff.ledger->channel.knows_regions);
	exact->has_split = true;
	exact->handoff.ledger->costs.case_number = case_number;
}

/* A gap may lie outside all the stretches. With minds_any_gap it spoils the counts all the same. */
static void take_counts(struct exact *exact, bool minds_any_gap, struct count *counts, struct arena *arena)
{
	struct counter *counter = &exact->counter;
	struct ledger *ledger = exact->handoff.ledger;

	exact->counted.peak_heap = __atomic_exchange_n(&ledger->costs.peak_heap, 0, __ATOMIC_SEQ_CST);
	counts[0] = (struct count){ .state = READING_COUNTED, .value = exact->counted.instructions };
	if (exact->counted.instructions == 0 && (exact->has_stretch || !exact->has_split)) {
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
	counter->syscalls = NULL;
	if (minds_any_gap || exact->has_gap)
		valgrind_explain(ledger, &counts[0], arena);

	/* What has escaped the count of instructions is missing from every cost too. */
	for (size_t i = 0; i < N_COSTS; i++)
		counts[1 + i] = counts[0];
	if (exact->has_costs && counts[0].state == READING_COUNTED) {
		exact_costs_read(&exact->counted, &ledger->costs, counts + 1, arena);
		counter->syscalls = exact_costs_name_syscalls(&exact->counted, arena);
	}
	attributing_add(&exact->attributing, &exact->counted);
	exact->counted = (struct tally){ 0 };
	exact->has_stretch = exact->has_gap = false;
}

static int exact_split(struct counter *counter, struct count *counts, struct arena *arena, struct diag *diag)
{
	(void)diag;
	take_counts((struct exact *)counter, false, counts, arena);
	return 0;
}

static int exact_read(struct counter *counter, struct count *counts, struct arena *arena, struct diag *diag)
{
	struct exact *exact = (struct exact *)counter;

	attributing_switch(&exact->attributing, false);
	TRY(switch_to(exact, false, NULL, diag));
	take_counts(exact, true, counts, arena);
	return attributing_finish(&exact->attributing, diag);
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
	if (listed->size > LEDGER_FILE_BYTES || files->keys.count >= LEDGER_FILES / 2)
		keyset_add(files, FILES_MAY_LACK_SOME, NULL);
}

const struct counter_kind counter_exact = {
	.name = "exact",
	.metrics = metrics,
	.awaits_orphans = true,
	.slows = true,
	.steadies = true,
	.available = exact_available,
	.open = exact_open,
	.exec = exact_exec,
	.toggle = exact_toggle,
	.split = exact_split,
	.choose = exact_choose,
	.read = exact_read,
	.list_files = exact_list_files,
	.close = exact_close,
};
