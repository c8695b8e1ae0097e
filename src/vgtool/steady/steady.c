/* SPDX-License-Identifier: GPL-2.0-or-later */
/* steady.c: hands each event to the files that hold something still, and records which causes of noise the
 * command meets. */
#include "vgtool/steady/held.h"

enum {
	MALLOC_KEY_BYTES = 8,
	RANDOM_NO_BLOCK = 1,
};

_Static_assert(sizeof(struct kept) <= STEADY_SLOT_BYTES, "it must fit at the end of a slot");

UInt steady_parts;

/* What the next child starts with. */
static struct kept inheritance;

static void note_cause(enum steady_part cause)
{
	struct ledger *ledger = slot_ledger();

	if (ledger && !(ledger->steady.causes & cause))
		__atomic_fetch_or(&ledger->steady.causes, cause, __ATOMIC_SEQ_CST);
}

void steady_read_request(void)
{
	steady_parts = slot_ledger() ? slot_ledger()->steady.parts : 0;
}

/* The child draws other bytes than its parent and its siblings, and has done no work yet. */
static void before_fork(ThreadId tid)
{
	(void)tid;
	inheritance = (struct kept){
		.waited = clock_before_fork(),
		.random = random_next(),
		.hidden_cores = steady_kept.hidden_cores,
	};
}

void steady_after_fork(ThreadId tid)
{
	if (!steady_parts)
		return;
	inheritance.work_offset = -(Long)ledger_slot_count(slot_page);
	steady_kept = inheritance;
	timers_forget();
	turns_after_fork(tid);
}

void steady_start(void)
{
	if (steady_parts)
		VG_(atfork)(before_fork, NULL, NULL);
	steady_kept.readings = 0;
	if (steady_parts & STEADY_CLOCK)
		clock_check_for_stall();
	if (steady_parts & STEADY_RANDOM)
		random_start();
	if (steady_parts & STEADY_THREADS)
		turns_start();
}

void steady_start_thread(ThreadId tid)
{
	turns.of[tid].lwp = VG_(gettid)();
	if (turns.of[tid].lwp != VG_(getpid)())
		note_cause(STEADY_THREADS);
	if (tid > turns.last)
		turns.last = tid;
}

/* glibc draws a key once in every program, which decides nothing. */
static Bool is_for_malloc(const UWord *args)
{
	static UInt n_keys;

	return args[1] == MALLOC_KEY_BYTES && args[2] == RANDOM_NO_BLOCK && n_keys++ == 0;
}

/* The JVM announces the options that we have given it, and a test may compare its standard error. */
static void drop_announcement(const UWord *args)
{
	static const HChar line[] = "Picked up JAVA_TOOL_OPTIONS: " STEADY_JAVA_OPTIONS "\n";

	if (args[0] == STANDARD_ERROR && args[2] == sizeof(line) - 1 && client_can_read(args[1], args[2]) &&
	    raw_after(raw_pointer(args[1]), line))
		syscalls_answer((long)args[2]);
}

/* Such a descriptor would show the dispatcher's kicks. */
static Bool is_signalfd(UInt number)
{
#ifdef SYS_signalfd
	if (number == SYS_signalfd)
		return True;
#endif
	return number == SYS_signalfd4;
}

void steady_before_call(ThreadId tid, UInt number, const UWord *args)
{
	static vki_sigset_t signals;

	if (clock_before_call(number, args))
		note_cause(STEADY_CLOCK);
	if (number == SYS_getrandom && !is_for_malloc(args))
		note_cause(STEADY_RANDOM);
	if (number == SYS_futex && turns.are_taken)
		futex_before_call(tid, args);
	if (turns.are_taken)
		turns_make_way(tid, number, args);
	if (steady_parts & STEADY_THREADS && is_signalfd(number))
		syscalls_change_argument(1, dispatcher_without_kick(args[1], &signals));
	if (steady_parts & STEADY_CORES)
		cores_before_call(tid, number, args);
	if (number == SYS_write && steady_parts & STEADY_RUNTIMES)
		drop_announcement(args);
}

void steady_enter_call(ThreadId tid, UInt number, const UWord *args)
{
	if (steady_parts & (STEADY_CLOCK | STEADY_THREADS))
		turns_enter_call(tid, number, args);
}

void steady_await_answer(ThreadId tid, Bool opens_case)
{
	if (turns.are_taken)
		turns.of[tid].awaits_answer = True;
	if (opens_case && steady_parts & STEADY_THREADS)
		turns_start_afresh(tid);
}

void steady_note_opened(Int fd, const HChar *path, UWord flags)
{
	if (VG_(strcmp)(path, "/dev/urandom") == 0 || VG_(strcmp)(path, "/dev/random") == 0)
		note_cause(STEADY_RANDOM);
	if (steady_parts & STEADY_CORES)
		cores_note_opened(fd, flags);
}

void steady_after_call(ThreadId tid, UInt number, const UWord *args, SysRes result)
{
	if (steady_parts & (STEADY_CLOCK | STEADY_THREADS)) {
		turns_leave_call(tid, number);
		waits_end(tid, number, args, result);
	}
	if (steady_parts & STEADY_RANDOM && !sr_isError(result))
		random_after_success(number, args, sr_Res(result));
}

/* VEX takes the lower half for the number, and the next bit for the sign of success. */
static ULong draw_for_cpu(void)
{
	return random_next() >> 32 | 1ULL << 32;
}

static ULong cycles_per_second(void)
{
	return NS_PER_SECOND;
}

#ifdef VGA_amd64
static void read_cycles_and_core(guest_state *state)
{
	ULong cycles = clock_read_cycles();

	state->guest_RAX = (UInt)cycles;
	state->guest_RDX = cycles >> 32;
	state->guest_RCX = 0;
}
#endif

/* VEX runs these instructions by calling a function of its own, and we have one for each that stands in. */
void steady_correct(IRStmt *statement)
{
	static const struct {
		const HChar *name;
		enum steady_part part;
		void *stand_in;
	} helpers[] = {
#ifdef VGA_amd64
		{ "amd64g_dirtyhelper_RDTSCP", STEADY_CLOCK, read_cycles_and_core },
#endif
		{ "amd64g_dirtyhelper_RDTSC", STEADY_CLOCK, clock_read_cycles },
		{ "amd64g_dirtyhelper_RDRAND", STEADY_RANDOM, draw_for_cpu },
		{ "amd64g_dirtyhelper_RDSEED", STEADY_RANDOM, draw_for_cpu },
		{ "arm64g_dirtyhelper_MRS_CNTVCT_EL0", STEADY_CLOCK, clock_read_cycles },
		{ "arm64g_dirtyhelper_MRS_CNTFRQ_EL0", STEADY_CLOCK, cycles_per_second },
	};

	for (UInt i = 0; statement->tag == Ist_Dirty && i < COUNT_OF(helpers); i++) {
		IRCallee *callee = statement->Ist.Dirty.details->cee;
		if (steady_parts & helpers[i].part && VG_(strcmp)(callee->name, helpers[i].name) == 0)
			callee->addr = helpers[i].stand_in;
	}
}
