/* SPDX-License-Identifier: GPL-2.0-or-later */
/* clock.c: the steady clock. It starts at the same moment in each run, and goes on by the instructions and
 * system calls of the process and by the timeouts that it has waited out. So a program that seeds itself from
 * the clock gets the same seed, and one that waits for the clock does the same work meanwhile.
 *
 * Each process has a clock of its own. When it hears from another, it catches up with the furthest of the
 * command, so that no effect seems to come before its cause. */
#include "vgtool/steady/held.h"

/* The first of January 2035. Files keep their real times, and make distrusts those that lie in the future. */
#define DATE_AT_START (2051222400 * NS_PER_SECOND)
#define UPTIME_AT_START (100000 * NS_PER_SECOND)

enum {
	INSTRUCTIONS_PER_NS = 2,

	/* A system call takes about this long under Valgrind, and counts as that much work. */
	CALL_NS = NS_PER_US,

	/* Even on a busy machine, a call, the start of a program and the work between them are this quick. */
	SLOW_CALL_NS = NS_PER_MS,
	SLOW_START_NS = 200 * NS_PER_MS,
	SLOWDOWN_AT_MOST = 50,

	/* Work shows only in whole ticks, so that a few more instructions before a seed is taken seldom
	 * change it. Each reading is later than the one before all the same. */
	TICK_NS = 4 * NS_PER_MS,
	READING_NS = NS_PER_US,

	/* The number of a clock for the CPU time of a process or thread is negative, and holds these. */
	OF_THREAD = 4,
	OWNER_SHIFT = 3,
};

/* Real time in which the process has waited for something outside the command, and that the clock has not
 * been given yet. */
static Long owed;

static Long work_time(void)
{
	Long work = ((Long)ledger_slot_count(slot_page) + steady_kept.work_offset) / INSTRUCTIONS_PER_NS;

	return work - work % TICK_NS + steady_kept.readings * READING_NS;
}

Long clock_steady(void)
{
	return work_time() + steady_kept.waited;
}

Long clock_real(Int clock)
{
	struct vki_timespec now = { 0 };

	RAW(clock_gettime, clock, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

Long clock_origin(Int clock)
{
	switch (clock) {
	case REALTIME:
	case REALTIME_COARSE:
	case ATOMIC_TIME:
		return DATE_AT_START;
	case MONOTONIC:
	case MONOTONIC_RAW:
	case MONOTONIC_COARSE:
	case BOOTTIME:
		return UPTIME_AT_START;
	default:
		return NEVER;
	}
}

void clock_charge(Long time)
{
	steady_kept.work_offset += time * INSTRUCTIONS_PER_NS;
}

void clock_advance_to(Long time)
{
	Long now = clock_steady();

	if (time > now)
		steady_kept.waited += time - now;
}

static Long furthest(void)
{
	return __atomic_load_n(&slot_handoff.ledger->steady.clock_ns, __ATOMIC_SEQ_CST);
}

static Long busy(void)
{
	return __atomic_load_n(&slot_handoff.ledger->steady.busy_ns, __ATOMIC_SEQ_CST);
}

static void publish(int64_t time)
{
	int64_t seen = furthest();

	while (seen < time && !__atomic_compare_exchange_n(&slot_handoff.ledger->steady.clock_ns, &seen, time,
							   False, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
		continue;
}

static void count_call(UInt number)
{
	Bool starts_program = number == SYS_execve || number == SYS_execveat;

	clock_charge(CALL_NS);
	publish(clock_steady());
	__atomic_fetch_add(&slot_handoff.ledger->steady.busy_ns,
			   starts_program ? SLOW_START_NS : SLOW_CALL_NS, __ATOMIC_SEQ_CST);
}

void clock_catch_up(void)
{
	clock_advance_to(furthest());
}

struct idleness clock_begin_idleness(void)
{
	return (struct idleness){ clock_real(MONOTONIC), furthest(), busy() };
}

/* Another process may be ahead of this one, and must find as much time gone when it hears from it. */
void clock_idle_until(struct idleness idleness, Long deadline)
{
	if (idleness.since)
		publish(idleness.furthest + deadline - clock_steady());
	clock_advance_to(deadline);
}

/*
 * The clock gets the time that has passed for the command's other processes. A program that reads from a
 * server until a minute has passed must come to an end too. But real time is noise, so the clock gets only
 * that which no process of the command can have taken, and only in whole seconds, which most tests never add
 * up to.
 */
void clock_end_idleness(struct idleness idleness)
{
	Long passed = furthest() - idleness.furthest;
	Long outside = clock_real(MONOTONIC) - idleness.since - (busy() - idleness.busy);

	if (outside / SLOWDOWN_AT_MOST > passed)
		owed += outside - passed;
	steady_kept.waited += passed + owed - owed % NS_PER_SECOND;
	owed %= NS_PER_SECOND;
}

static Long read_from(Long origin)
{
	timers_catch_up();
	steady_kept.readings++;
	return origin + clock_steady();
}

ULong clock_read_cycles(void)
{
	return read_from(UPTIME_AT_START);
}

Long clock_load(Addr from, Long unit)
{
	const Long *parts = raw_pointer(from);

	if (!client_can_read(from, 2 * sizeof(*parts)) || parts[0] < 0 || parts[1] < 0 ||
	    parts[1] >= NS_PER_SECOND / unit)
		return -1;
	return parts[0] < NEVER / NS_PER_SECOND - 1 ? parts[0] * NS_PER_SECOND + parts[1] * unit : NEVER;
}

void clock_store(void *to, Long time, Long unit)
{
	Long *parts = to;

	parts[0] = time / NS_PER_SECOND;
	parts[1] = time % NS_PER_SECOND / unit;
}

static void answer_with(Addr to, Long time, Long unit)
{
	if (!client_can_write(to, sizeof(struct vki_timespec)))
		return;
	clock_store(raw_pointer(to), time, unit);
	syscalls_answer(0);
}

/* Only one thread runs at a time, so the process's work stands for that of each thread too. */
static Bool is_own_cpu_time(Int clock)
{
	Int owner = ~(clock >> OWNER_SHIFT);

	return clock == PROCESS_CPU || clock == THREAD_CPU ||
	       (clock < 0 && (clock & OF_THREAD || owner == 0 || owner == VG_(getpid)()));
}

static void answer(UInt number, const UWord *args)
{
	Int clock = (Int)args[0];

	if (number == SYS_clock_gettime && clock_origin(clock) != NEVER) {
		answer_with(args[1], read_from(clock_origin(clock)), 1);
	} else if (number == SYS_clock_gettime && is_own_cpu_time(clock)) {
		steady_kept.readings++;
		answer_with(args[1], work_time(), 1);
	} else if (number == SYS_gettimeofday && RAW(gettimeofday, NULL, args[1]) == 0) {
		answer_with(args[0], read_from(DATE_AT_START), NS_PER_US);
	} else if (number != SYS_clock_gettime && number != SYS_gettimeofday &&
		   (!args[0] || client_can_write(args[0], sizeof(Long)))) {
		Long seconds = read_from(DATE_AT_START) / NS_PER_SECOND;
		if (args[0])
			*(Long *)raw_pointer(args[0]) = seconds;
		syscalls_answer(seconds);
	}
}

Bool clock_before_call(UInt number, const UWord *args)
{
	Bool reads = number == SYS_clock_gettime || number == SYS_gettimeofday;

#ifdef SYS_time
	reads |= number == SYS_time;
#endif
	if (!(steady_parts & STEADY_CLOCK))
		return reads;
	count_call(number);
	timers_before_call(number, args);
	if (reads)
		answer(number, args);

	/* A test that runs as root, reads the clock and sets it to that would give the machine the steady
	 * date. */
	if (number == SYS_clock_settime || number == SYS_settimeofday)
		syscalls_answer(-VKI_EPERM);
	return reads;
}
