/* region.h: our end of perf's control protocol, through which a command switches its own counting on and off.
 * perfward answers in perf's place, so regions work alike under every counter. Under --cases it also
 * knows the words that name a case, which docs/regions.md describes. */
#pragma once

#include <limits.h>

#include "run/case_tallies.h"
#include "run/cpu_clock.h"

enum {
	REGION_LINE_MAX = 4096 /* which a pipe takes in one piece */
};

/* Two pipes. We keep all four ends, so that neither side ever blocks in open() or meets SIGPIPE. */
struct region_channel {
	int control[2];
	int ack[2];
};

int region_channel_open(struct region_channel *channel, struct diag *diag);

/* Safe on a zeroed channel. */
void region_channel_close(struct region_channel *channel);

/* The regions of one execution. Start from a zeroed one, and set the first five. */
struct regions {
	const struct region_channel *channel;
	struct counter *counter; /* NULL once it has failed; the command still gets its acks */
	const struct counter_request *request;
	struct case_tallies *cases;
	struct cpu_clock *cpu_clock; /* NULL if the cases need no CPU time */

	struct case_tally
		*current; /* gets what is counted now; NULL while the command is counted as a whole */
	bool has_counted; /* since the last split */
	bool opened;      /* a region outside any case, at least once */
	int error;        /* of the counter */
	struct diag diag;

	int64_t since_ns; /* 0 outside a region */
	int64_t cpu_since_ns;

	bool is_claimed;   /* someone has said "claim", and not yet chosen no case */
	bool has_cut_case; /* a case was chosen while another was being counted */

	char line[REGION_LINE_MAX];
	size_t length;
	char answers[PIPE_BUF]; /* to the lines of one read, which go out together */
	size_t answers_size;
	bool is_line_damaged; /* it has lost its end, or a NUL */
};

/* Drops whatever an earlier execution left in the pipes. */
void regions_begin(struct regions *regions);

/* Call when the control pipe is readable. context is a struct regions. */
void regions_serve(void *context);

/* Obeys the lines that are left, and closes a region or a case that is still open. */
void regions_end(struct regions *regions);
