/* google_benchmark.c: the hook that counts one benchmark of Google Benchmark, with its iterations fixed.
 *
 * The harness reads the real time and then a CPU clock whenever it starts or stops a thread's timer, so
 * those readings are the edges of the region, PauseTiming() included. It runs a benchmark in rounds. While a
 * round is far too short, it takes lround() of ten times that round's iterations as the number for the next.
 * The hook lets the first round warm up, answers that call with the number that it wants, counts the second
 * round, and ends the program at the next such call, whose argument tells how many iterations have run.
 *
 * The setting is "TIMES THREADS FIXED HOLDS_CLOCK". FIXED is not 0 if the benchmark sets its own iterations,
 * and so has no such rounds. HOLDS_CLOCK is 1 if it sets its own minimum time, which no round may reach. */
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/personality.h>
#include <time.h>

#include "preload.h"

KEEP_REAL(clock_gettime)
KEEP_REAL(lround)
KEEP_REAL(llround)

enum {
	GROWTH = 10,
	/* Each pause waits for perfward twice. */
	MOST_PAUSING_ITERATIONS = 1000,
	NS_PER_S = 1000 * 1000 * 1000,
	HELD_TICK_NS = 100,
	MOST_STRAYS = 6,
	NEAR_BYTES = 4 << 20,
};

static long long times, n_threads, n_fixed, holds_clock;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const void *timer_code, *rounding_code; /* where the harness makes those calls */
static long long n_running, n_stretches;       /* of timers; the stretches are those of this round */
static long long n_first, n_wanted;            /* the iterations of the two rounds */
static bool is_counted;
static __thread __attribute__((tls_model("initial-exec"))) bool is_running, follows_real_time;

static void begin_counting(void)
{
	heap_level();
	channel_choose("loop");
	is_counted = true;
}

/* perfward divides the count by TIMES itself. */
static void report(long long iterations)
{
	char line[64];

	snprintf(line, sizeof(line), "iterations %llde-6\n", iterations * n_threads * 1000000 / times);
	channel_describe(line);
	channel_finish();
	preload_print(HOOK_SUCCESS);
}

__attribute__((constructor)) static void begin(void)
{
	char *next = (char *)preload_begin();
	long long *fields[] = { &times, &n_threads, &n_fixed, &holds_clock };

	if (!next)
		return;
	for (size_t i = 0; i < sizeof(fields) / sizeof(*fields); i++)
		*fields[i] = strtoll(next, &next, 10);

	/* From version 1.9.3 the program would otherwise start itself again, without the hook. */
	personality(personality(0xffffffff) | ADDR_NO_RANDOMIZE);
}

__attribute__((destructor)) static void end(void)
{
	if (n_fixed && n_stretches > 0 && n_running == 0)
		report(n_fixed);
}

static void switch_timer(void)
{
	pthread_mutex_lock(&lock);
	if (n_fixed && !is_counted)
		begin_counting();
	is_running = !is_running;
	n_stretches += is_running;
	n_running += is_running ? 1 : -1;
	if (is_counted && n_running == is_running)
		channel_count(is_running);
	pthread_mutex_unlock(&lock);
}

/* The clock must still move, for a benchmark that waits for it. */
static int read_held_clock(struct timespec *ret)
{
	static long long now_ns;
	long long ns = __atomic_add_fetch(&now_ns, HELD_TICK_NS, __ATOMIC_RELAXED);

	*ret = (struct timespec){ ns / NS_PER_S, ns % NS_PER_S };
	return 0;
}

/* The harness may have inlined its timer in several places. */
static bool is_near_timer(const void *code)
{
	return !timer_code || labs((long)code - (long)timer_code) < NEAR_BYTES;
}

STAND_IN int clock_gettime(clockid_t clock, struct timespec *ret)
{
	static int n_strays;
	const void *code = __builtin_return_address(0);
	bool is_cpu_time =
		times > 0 && (clock == CLOCK_THREAD_CPUTIME_ID || clock == CLOCK_PROCESS_CPUTIME_ID);
	bool is_edge = is_cpu_time && follows_real_time && is_near_timer(code);

	follows_real_time = clock == CLOCK_MONOTONIC || clock == CLOCK_REALTIME;
	if (is_edge) {
		timer_code = timer_code ?: code;
		*ret = (struct timespec){ 0 };
		switch_timer();
		return 0;
	}

	/* A harness that reads its clocks in some other way would go on for ever. */
	if (is_cpu_time && !timer_code && ++n_strays > MOST_STRAYS)
		exit(0);
	return holds_clock && follows_real_time ? read_held_clock(ret) : REAL(clock_gettime)(clock, ret);
}

/* Returns the iterations of the next round, or 0 if the call is none of the harness's. */
static long long end_round(double number, const void *code)
{
	/* KeepRunningBatch() rounds the iterations up to whole batches. */
	long long n_done = number >= GROWTH && number < 1e15 ? (long long)number / GROWTH : 0;

	if (n_fixed || n_running > 0 || n_stretches == 0 || !is_near_timer(code) ||
	    (rounding_code ?: code) != code || n_done == 0 || (double)(n_done * GROWTH) != number)
		return 0;
	if (is_counted) {
		if (n_done >= n_wanted && n_done < n_wanted + n_first)
			report(n_done);
		exit(0);
	}

	bool pauses = n_stretches > n_threads;
	n_wanted = pauses && times > MOST_PAUSING_ITERATIONS ? MOST_PAUSING_ITERATIONS : times;
	n_first = n_done;
	if (n_wanted <= n_first)
		n_wanted = n_first + 1;
	rounding_code = code;
	n_stretches = 0;
	begin_counting();
	return n_wanted;
}

STAND_IN long lround(double number)
{
	return (long)end_round(number, __builtin_return_address(0)) ?: REAL(lround)(number);
}

STAND_IN long long llround(double number)
{
	return end_round(number, __builtin_return_address(0)) ?: REAL(llround)(number);
}
