/* splitting.h: the state of one call of cases_measure(). Nothing outside this room includes it. */
#pragma once

#include <signal.h>

#include "cases/cases.h"
#include "harness/harness.h"
#include "plan/selection.h"

struct splitting {
	const struct run_request *request;
	struct run_end *end;
	struct cases_report *report;
	struct selection selection;
	const struct harness *harness; /* NULL for a program that may name its regions itself */
	struct harness_call call;
	string_list variables;
	sigset_t mask;    /* as the test is to inherit it */
	bool has_whole;   /* the test has been measured as a whole, which stands for its plain run */
	double timeout_s; /* if set, that of its later executions */
};

/* A run_sink's function, whose context is the splitting. It tags the run of a case, and passes on the runs
 * that are wanted. */
int splitting_take(void *context, const struct run *run, struct diag *diag);

/* apart.c. Runs the test plainly, and then each wanted case of the call's list by itself. */
int splitting_measure_apart(struct splitting *splitting, struct diag *diag);

/* The same, but one more execution reports all the cases that the filter takes. */
int splitting_measure_again(struct splitting *splitting, const struct harness_command *command,
			    struct case_filter cases, struct diag *diag);

/* difference.c. Takes the samples of another run off those of a run_copy(), and divides what is left. less
 * may be NULL. */
void run_subtract(struct run *run, const struct run *less, quantity divisor, struct arena *arena);
