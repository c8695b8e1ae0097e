/* time.h: explains a change of time, as opposed to one of a count. The two sides are timed in pairs, whose
 * clocks tell what user code, the kernel, waiting and cores each account for. Meanwhile perf samples them, if
 * it can, which tells the functions. */
#pragma once

#include "explain/changes.h"
#include "model/chosen_test.h"
#include "timing/breakdown.h"

/* A part or a function with a smaller share of a change is not named as a cause of it. */
#define LEAST_SHARE_OF_TIME 0.05

/* What an explanation of time has beside its functions. */
struct time_account {
	struct parts clocks[N_CLOCKS];
	size_t n_pairs;
	enum pairing pairing;
	bool has_samples;
};

struct time_request {
	const char *phase;
	size_t top;

	/* Times the explanation's test, with the breakdown in its timing_request. */
	int (*time)(void *context, struct breakdown *breakdown, struct diag *diag);
	void *context;
};

/* Fills an explanation that has its test, and its edits if they are known. Each cost is the CPU time of one
 * run, in nanoseconds, and a function that is within noise counts among the others. That perf is missing or
 * refused is no error, but a remark. */
int explanation_time(struct explanation *explanation, const struct time_request *request, struct diag *diag);

/* The same for a chosen test at two revisions, of which the later is NULL for the one checked out, and for
 * the two commands that are the explanation's labels. */
int explanation_time_test(struct explanation *explanation, const struct chosen_test *chosen,
			  const struct revision *const revisions[N_SIDES], size_t top, struct diag *diag);
int explanation_time_commands(struct explanation *explanation, const struct plan *plan, size_t top,
			      struct diag *diag);

/* Such an explanation in brief, in the arena, for the series of one clock. */
struct causes *explanation_time_causes(const struct explanation *explanation, enum clock clock,
				       struct arena *arena);

/* time_words.c. Whether a part has surely moved, by enough of the whole to be worth a reader's time. */
bool time_part_matters(const struct parts *parts, enum part part);

/* One or two sentences on how far a clock has moved, and what accounts for that. */
const char *time_describe(const struct time_account *account, enum clock clock, struct arena *arena);

/* Ends the line of the heading, and writes all that stands before the table of the functions. */
void time_write(const struct explanation *explanation, bool as_markdown, FILE *out);

/* null for NULL. */
json_t *time_to_json(const struct time_account *account);
