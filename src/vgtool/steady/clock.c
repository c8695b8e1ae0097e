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

#define STALL_SPAN (3 * NS_PER_SECOND)

enum {
	INSTRUCTIONS_PER_NS = 2,

	TICK_NS = 4 * NS_PER_MS,

	/* These take about so long under Valgrind, and count as that much work. */
	CALL_NS = NS_PER_US,
	CYCLES_READING_NS = 100,
	FORK_NS = NS_PER_MS,
	EXEC_NS = TICK_NS,
	FLUSH_NS = 500 * NS_PER_US,

	/* The clock has stalled if real time goes by so many times faster, while the process waits or
	 * computes. */
	STALL_WHILE_WAITING = 50,
	STALL_WHILE_COMPUTING = 1000,
	USAGE_OF_CHILDREN = -1,

	/* The number of a clock for the CPU time of a process or thread is negative, and holds these. */
	OF_THREAD = 4,
	OWNER_SHIFT = 3,
};

enum reading {
	READING_OF_DATE = 1 << 0,
	READING_OF_UPTIME = 1 << 1,
	READING_OF_CPU_TIME = 1 << 2,
	READING_OF_CYCLES = 1 << 3,
};

static Long instructions_since_reading(void)
{
	return (Long)ledger_slot_count(slot_page) + steady_kept.work_offset;
}

/* Work shows in whole ticks, so that a few more instructions before a seed is taken seldom change it. */
Long clock_cpu_time(void)
{
	Long work = instructions_since_reading() / INSTRUCTIONS_PER_NS;

	return steady_kept.worked + work - work % TICK_NS;
}

/* A program that reads a clock again may be timing a short piece of work, and must not find that it took no
 * time. So it gets the rest of the tick too, rounded down to a power of two. */
static Long read_cpu_time(enum reading kind)
{
	Long rest = instructions_since_reading() / INSTRUCTIONS_PER_NS % TICK_NS;

	steady_kept.worked = clock_cpu_time();
	if (steady_kept.readings & kind && rest > 0)
		steady_kept.worked += 1LL << (63 - __builtin_clzll(rest));
	steady_kept.readings |= kind;
	steady_kept.work_offset -= instructions_since_reading();
	return steady_kept.worked;
}

Long clock_steady(void)
{
	return clock_cpu_time() + steady_kept.waited;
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

static void publish(int64_t time)
{
	int64_t seen = furthest();

	while (seen < time && !__atomic_compare_exchange_n(&slot_handoff.ledger->steady.clock_ns, &seen, time,
							   False, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
		continue;
}

static void count_call(UInt number)
{
	switch (number) {
	case SYS_execve:
	case SYS_execveat:
		steady_kept.waited += EXEC_NS;
		break;
	case SYS_fsync:
	case SYS_fdatasync:
	case SYS_msync:
		steady_kept.waited += FLUSH_NS;
		break;
	default:
		clock_charge(CALL_NS);
	}
	publish(clock_steady());
}

Long clock_before_fork(void)
{
	steady_kept.waited += FORK_NS;
	return clock_steady();
}

void clock_catch_up(void)
{
	clock_advance_to(furthest());
}

struct idleness clock_begin_idleness(Long since)
{
	return (struct idleness){ since, furthest() };
}

/* Another process may be ahead of this one, and must find as much time gone when it hears from it. */
void clock_idle_until(struct idleness idleness, Long deadline)
{
	if (idleness.since)
		publish(idleness.furthest + deadline - clock_steady());
	clock_advance_to(deadline);
}

/* The clock gets the time that has passed for the command's other processes. */
void clock_end_idleness(struct idleness idleness)
{
	steady_kept.waited += furthest() - idleness.furthest;
}

static Long user_time_of(Int who)
{
	struct vki_rusage usage = { 0 };

	RAW(getrusage, who, &usage);
	return usage.ru_utime.tv_sec * NS_PER_SECOND + usage.ru_utime.tv_usec * NS_PER_US;
}

/* A program that reads from a server until a minute has passed must come to an end, and so must one that
 * spends its time in any other way that we do not count. But real time is noise, so this is the last resort.
 */
void clock_check_for_stall(void)
{
	Long real = clock_real(MONOTONIC), passed = real - steady_kept.checked.real;

	if (passed < STALL_SPAN)
		return;

	Long user = user_time_of(0) + user_time_of(USAGE_OF_CHILDREN);
	Long factor =
		user - steady_kept.checked.user > passed / 4 ? STALL_WHILE_COMPUTING : STALL_WHILE_WAITING;
	if (steady_kept.checked.real && clock_steady() - steady_kept.checked.steady < passed / factor)
		clock_advance_to(steady_kept.checked.steady + passed);
	steady_kept.checked.real = real;
	steady_kept.checked.steady = clock_steady();
	steady_kept.checked.user = user;
}

static Long read_clock(enum reading kind)
{
	timers_catch_up();
	clock_check_for_stall();
	return (kind == READING_OF_DATE ? DATE_AT_START : UPTIME_AT_START) + read_cpu_time(kind) +
	       steady_kept.waited;
}

ULong clock_read_cycles(void)
{
	clock_charge(CYCLES_READING_NS);
	return read_clock(READING_OF_CYCLES);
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
		answer_with(args[1],
			    read_clock(clock_origin(clock) == DATE_AT_START ? READING_OF_DATE
									    : READING_OF_UPTIME),
			    1);
	} else if (number == SYS_clock_gettime && is_own_cpu_time(clock)) {
		answer_with(args[1], read_cpu_time(READING_OF_CPU_TIME), 1);
	} else if (number == SYS_gettimeofday && RAW(gettimeofday, NULL, args[1]) == 0) {
		answer_with(args[0], read_clock(READING_OF_DATE), NS_PER_US);
	} else if (number != SYS_clock_gettime && number != SYS_gettimeofday &&
		   (!args[0] || client_can_write(args[0], sizeof(Long)))) {
		Long seconds = read_clock(READING_OF_DATE) / NS_PER_SECOND;
		if (args[0])
			*(Long *)raw_pointer(args[0]) = seconds;
		syscalls_answer(seconds);
	}
}

/* The calls that adjust the clock only read it if the first member of their struct is 0. */
static Bool sets_clock(UInt number, const UWord *args)
{
	Addr modes = number == SYS_adjtimex ? args[0] : number == SYS_clock_adjtime ? args[1] : 0;

	return number == SYS_clock_settime || number == SYS_settimeofday ||
	       (modes && client_can_read(modes, sizeof(UInt)) && *(const UInt *)raw_pointer(modes));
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
	if (sets_clock(number, args))
		syscalls_answer(-VKI_EPERM);
	return reads;
}
