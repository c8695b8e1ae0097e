/* timed.h: the state of one paired timing, and the parts of it that the files of this room do for each other.
 * Nothing outside the room includes it. */
#pragma once

#include "driver/outcome.h"
#include "model/paired.h"
#include "timing/breakdown.h"
#include "util/term.h"

/* The pairs that one way of pairing has given for one clock. */
struct tally {
	ARRAY(quantity) ratios;
	ARRAY(quantity) before_ns;
	size_t n_deciding; /* how many there were when the verdict became clear; 0 until then */
	bool fails;
};

/* The laps of a kind of pair that the round did not have are zeroed. */
struct round {
	struct lap alone[N_TIMED_SIDES], together[N_TIMED_SIDES];
};

struct timed_side {
	const char *key;        /* as in plan.only */
	struct plan script;     /* its driver is empty if only its suite can start the test */
	struct lap first;       /* of its first run; its status is the one that makes a run valid */
	struct lap in_suite;    /* of the last run that its suite started */
	enum outcome outcome;   /* of that run; unknown if the last pass did not come to it */
	struct keyset code;     /* that it runs, as placement.h lists it */
	double parallelism_sum; /* over its laps with all cores */
};

struct timed_test {
	struct run run; /* the one to give, as yet without its readings and tags */
	const char *phase;
	const char *company; /* as its TAG_COMPANY gives it; may be NULL */
	struct timed_side sides[N_TIMED_SIDES];
	const struct window *windows[N_CLOCKS]; /* NULL in a breakdown, where no verdict ends the timing */
	const char *why;                        /* it cannot be timed; else NULL */
	bool gives_no_run;                      /* the base does not have it, or it is left out */

	enum pairing pairing;
	struct tally together[N_CLOCKS], in_turns[N_CLOCKS];
	ARRAY(struct round) rounds; /* kept only in a breakdown */
	size_t n_rounds, n_turns;
	size_t n_failures; /* of its last turns, in a row */
	bool is_installed; /* as TAG_INSTALLED says, so each side must be built again before it runs */
	enum side leader;  /* of the round in hand */
	bool waits;        /* some lap of it has waited, or had several threads */
	unsigned discord;  /* the ways in which every round so far has differed together and in turns */
	double added_ns;   /* as in struct paired_tags */
	bool spared;       /* as in struct paired_tags */
};

struct timing {
	const struct timing_request *request;
	ARRAY(struct timed_test) tests;
	size_t n_series;         /* as in struct paired_tags */
	int logs[N_TIMED_SIDES]; /* hold what each side printed last */
	struct progress progress;

	/* NULL for two commands. Has the suite of one side run the test, or else all those that are unclear
	 * and paired in their suite. It fills in_suite and outcome. */
	int (*pass)(struct timing *timing, enum side side, struct timed_test *only, struct diag *diag);
	void *context;
	struct arena arena;
};

/* timing.c. Times the tests, and gives their runs to the sink. */
int timing_open(struct timing *timing, const struct timing_request *request, struct diag *diag);
int timing_run(struct timing *timing, struct diag *diag);
void timing_free(struct timing *timing);

/* Says which pair of the test comes next, beside a bar for so many tests unless total is 0. */
void timing_show_progress(struct timing *timing, const struct timed_test *test, size_t done, size_t total);

/* breakdown.c. What timing_run() does for a request with a breakdown. */
int timing_break_down(struct timing *timing, struct diag *diag);

/* rounds.c. The first gets a test ready for some rounds in a row. The second adds a pair to it. */
int timing_visit(struct timing *timing, struct timed_test *test, struct diag *diag);
int timing_take_round(struct timing *timing, struct timed_test *test, struct diag *diag);

/* Ends the timing of a test, since one side gave this lap. */
void timing_give_up(struct timing *timing, struct timed_test *test, enum side side, const struct lap *lap);

/* tally.c. Adds a pair, and sees whether that makes a verdict clear. */
void tally_add(struct tally *tally, double before_ns, double after_ns);
void test_decide(struct timed_test *test, size_t n_series);

/* The kind of pair that counts. While running together is in doubt, only those in turns can be trusted. */
enum pairing test_pairing(const struct timed_test *test);

/* The tallies that the test's verdicts rest on, one for each clock. */
struct tally *test_tallies(struct timed_test *test);

/* Gives laps that have the usual times of the test's pairs so far. */
void test_usual_laps(struct timed_test *test, struct lap ret[N_TIMED_SIDES]);

/* Whether more pairs could settle the test's verdict on one clock, and on either. */
bool test_wants_pairs(struct timed_test *test, enum clock clock);
bool test_is_unclear(struct timed_test *test);

/* Drops the test's pairs. */
void test_forget(struct timed_test *test);

/* Completes the test's run, whose new parts live in the arena. */
struct run test_finish(struct timed_test *test, const char *against, size_t n_series, struct arena *arena);

const char *test_metric(const struct timed_test *test, enum clock clock, struct arena *arena);
