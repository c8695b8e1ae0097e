/* exact_costs.c: turns the tool's tally into the counts of --costs. It names the system calls, and holds the
 * message for each kind of heap that the tool cannot see. */
#include "counter/exact_costs.h"

#include <inttypes.h>
#include <sys/syscall.h>

#include "model/conditions.h"
#include "model/unit.h"

#define USE_RSS "judge max-rss in a run of its own, with --counter native"
#define OWN_HEAP(runtime)                                                                 \
	{                                                                                 \
		"uses the heap of " runtime ", which does not go through malloc", USE_RSS \
	}

static const struct {
	const char *cause; /* follows the program's name */
	const char *hint;
} unseen_heaps[N_UNSEEN_HEAPS] = {
	[UNSEEN_NO_SYMBOLS] = { "is linked statically and has no symbol for malloc, so its heap cannot be seen",
				"if it was stripped, measure a copy with its symbols" },
	[UNSEEN_INDIRECT] = { "chooses its malloc through an IFUNC symbol, so its heap cannot be seen",
			      USE_RSS },
	[UNSEEN_NO_ROOM] = { "has a heap that the exact counter had no room to follow",
			     "raise ulimit -v and -d" },
	[UNSEEN_RUST] = { "is a Rust program with a global allocator of its own, whose heap cannot be seen",
			  "measure a build with the default allocator" },
	[UNSEEN_GO] = OWN_HEAP("Go"),
	[UNSEEN_JVM] = OWN_HEAP("the JVM"),
	[UNSEEN_V8] = OWN_HEAP("V8"),
	[UNSEEN_GHC] = { "uses the heap of GHC's runtime, which does not go through malloc",
			 "--rts gives that runtime's own figures" },
	[UNSEEN_OCAML] = OWN_HEAP("OCaml"),
	[UNSEEN_DOTNET] = OWN_HEAP(".NET"),
	[UNSEEN_LUAJIT] = OWN_HEAP("LuaJIT"),
	[UNSEEN_BOEHM] = OWN_HEAP("the Boehm collector"),
};

static const struct {
	const char *name;
	long number;
} syscalls[] = {
#define SYSCALL(name) { #name, SYS_##name },
#include "vgtool/syscall_names.h"
};

/* The mark of one process may be older than the totals of the others at the stretch's start. */
static uint64_t growth(uint64_t start, uint64_t end)
{
	return end > start ? end - start : 0;
}

void tally_add_stretch(struct tally *sum, const struct tally *start, const struct tally *end)
{
	sum->instructions += growth(start->instructions, end->instructions);
	sum->costs.copied_bytes += growth(start->costs.copied_bytes, end->costs.copied_bytes);
	sum->costs.allocations += growth(start->costs.allocations, end->costs.allocations);
	sum->costs.allocated_bytes += growth(start->costs.allocated_bytes, end->costs.allocated_bytes);
	for (size_t i = 0; i < COSTS_SYSCALLS; i++)
		sum->syscalls.of[i] += growth(start->syscalls.of[i], end->syscalls.of[i]);
}

void exact_costs_read(const struct tally *tally, const struct ledger_costs *ledger, struct count *counts,
		      struct arena *arena)
{
	uint64_t values[N_COSTS] = {
		[COST_COPIED_BYTES] = tally->costs.copied_bytes,
		[COST_ALLOCATIONS] = tally->costs.allocations,
		[COST_ALLOCATED_BYTES] = tally->costs.allocated_bytes,
		[COST_PEAK_HEAP] = tally->peak_heap,
	};

	for (size_t i = 0; i < COSTS_SYSCALLS; i++)
		values[COST_SYSCALLS] += tally->syscalls.of[i];
	for (size_t i = 0; i < N_COSTS; i++)
		counts[i] = (struct count){ READING_COUNTED, values[i], counter_costs[i].unit };
	counts[COST_PEAK_HEAP].is_peak = true;
	if (ledger->unseen_heap == UNSEEN_NONE)
		return;

	/* The command could have scribbled on the ledger. */
	uint32_t heap = ledger->unseen_heap < N_UNSEEN_HEAPS ? ledger->unseen_heap : UNSEEN_NO_ROOM;
	counts[COST_ALLOCATIONS] = counts[COST_ALLOCATED_BYTES] = counts[COST_PEAK_HEAP] = (struct count){
		heap == UNSEEN_NO_ROOM ? READING_UNMEASURED : READING_UNAVAILABLE,
		.why = arena_printf(arena, "'%.*s' %s", COSTS_TEXT, ledger->unseen_program,
				    unseen_heaps[heap].cause),
		.hint = unseen_heaps[heap].hint,
	};
}

static const char *name_of(long number, struct arena *arena)
{
	for (size_t i = 0; i < LENGTH(syscalls); i++)
		if (syscalls[i].number == number)
			return syscalls[i].name;
	return number == COSTS_SYSCALLS - 1 ? "other" : arena_printf(arena, "syscall_%ld", number);
}

const char *exact_costs_name_syscalls(const struct tally *tally, struct arena *arena)
{
	AUTO_ARRAY string_list items = { 0 };

	for (long i = 0; i < COSTS_SYSCALLS; i++)
		if (tally->syscalls.of[i])
			words_add(&items, arena, "%s %" PRIu64, name_of(i, arena), tally->syscalls.of[i]);
	return items.count > 0 ? conditions_of_settings(&items, arena) : NULL;
}
