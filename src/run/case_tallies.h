/* case_tallies.h: what one execution has counted for each case that its command reported. run/region.c fills
 * it from the words of the protocol, and run/cases.c turns it into readings. */
#pragma once

#include "run/run.h"

#define CLASH_WHY "two threads or processes have switched the counting of cases at once"
#define CLASH_HINT "run the cases one after another, and open no region of your own inside a harness's case"

enum {
	CASES_MAX = 1000 * 1000
};

enum case_outcome {
	CASE_UNTOLD, /* it fares as the command does */
	CASE_PASSED,
	CASE_FAILED,
	CASE_SKIPPED,
};

struct case_tally {
	struct count *counts; /* the sums of its stretches, as a counter gives them; NULL before the first */
	const char *syscalls; /* likewise, as counter.syscalls gives them */
	int64_t wall_ns, cpu_ns;
	quantity iterations; /* 0 unless it is a benchmark */
	enum case_outcome outcome;
	unsigned number;   /* by which the counter knows it; 0 until it needs one */
	bool is_lost;      /* some stretch of it had no counter, so its counts mean nothing */
	bool is_left_open; /* counting was on for it when the command ended */
};

/* Start from a zeroed one, and set the first four. */
struct case_tallies {
	struct case_filter filter;
	size_t n_counts;
	size_t name_max_bytes;
	const struct plan *plan;

	bool has_begun;      /* the command speaks of cases, even if it has named none */
	bool has_clash;      /* two threads or processes have spoken at once, so no figure can be trusted */
	struct keyset names; /* the harness's own */
	ARRAY(struct case_tally) items; /* by the index of the name */
	struct case_tally unnamed;      /* the regions outside any case, as far as they have been split off */
	struct case_tally unwanted;     /* all else, whose counts are dropped */
	uint64_t company;               /* a hash of the names, in the order in which they were counted */
	unsigned n_numbers;
	struct diag refusal; /* why the first name that was refused gets no run; else empty */
	struct arena arena;
};

/* The tally of that name. It is the unwanted one if the filter does not take the name, or if the name is
 * refused. A name that is not whole, since its line was too long, always is. Valid until the next call. */
struct case_tally *case_tallies_choose(struct case_tallies *tallies, const char *name, bool is_whole);

/* Gives the tally its number, unless it has one or is the unnamed one, and returns that. */
unsigned case_tallies_number(struct case_tallies *tallies, struct case_tally *tally);

/* Whether the plan wants to know where the tally's counts arise. */
bool case_tallies_attribute(const struct case_tallies *tallies, const struct case_tally *tally);

/* NULL unless the case has been counted and not skipped. */
const struct case_tally *case_tallies_find(const struct case_tallies *tallies, const char *name);

/* Splits the counter, which is off and may be NULL, and adds what it has counted to a tally. */
int case_tallies_split(struct case_tallies *tallies, struct case_tally *tally, struct counter *counter,
		       struct diag *diag);

/* Puts a count without a value in the place of all those of each tally, or of each that is lost. */
void case_tallies_spoil(struct case_tallies *tallies, struct count count, bool only_lost);

void case_tallies_free(struct case_tallies *tallies);
