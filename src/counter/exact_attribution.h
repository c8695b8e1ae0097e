/* exact_attribution.h: the exact counter's side of attribution. It makes an execution's folder, tells the
 * tool which case is being counted, and leaves the counter's own figures there for attribution.c to hold the
 * records against. Nothing outside the room includes it. */
#pragma once

#include "counter/attribution.h"
#include "counter/exact_costs.h"

/* The file of that name has a struct totals_header, and then a struct case_total for each case's number. */
#define TOTALS_FILE "totals"

struct totals_header {
	uint32_t n_files; /* that the processes should have left */
	uint32_t n_gaps;
};

struct case_total {
	uint64_t is_attributed;
	uint64_t of[N_ATTRIBUTED];
};

/* The functions do nothing for a zeroed one. */
struct attributing {
	char *folder;
	struct ledger *ledger;
	unsigned case_number;
	bool is_wanted;
	ARRAY(struct case_total) totals;
};

/* Makes a fresh folder below the given one, and asks the tool to use it. */
int attributing_open(struct attributing *attributing, const char *parent, struct ledger *ledger,
		     struct diag *diag);

/* The first comes before a mark is taken from the ledger, and the second lets its writer go on. */
void attributing_switch(struct attributing *attributing, bool on);
void attributing_release(struct attributing *attributing);

/* With forgets_past, what has been added so far belongs to no case. */
void attributing_choose(struct attributing *attributing, unsigned case_number, bool is_wanted,
			bool forgets_past);

/* Adds to the total of the case that was chosen last. */
void attributing_add(struct attributing *attributing, const struct tally *tally);

int attributing_finish(const struct attributing *attributing, struct diag *diag);
void attributing_close(struct attributing *attributing);
