/* explain.h: the functions whose cost differs between two commits of a test, or between two commands. This is
 * the whole of `perfward explain`, from running both sides to writing the report. */
#pragma once

#include "config/project.h"
#include "model/chosen_test.h"
#include "plan/plan.h"

#define EXPLAIN_FORMATS "text|markdown|json"
#define EXPLAIN_PROFILERS "auto|valgrind|perf"

/* Zero is the default of every field. */
struct explain_options {
	const char *baseline; /* the revision to compare with */
	const char *at;       /* the revision to explain, in place of the revision checked out */
	const char *before;   /* a shell line */
	const char *after;
	const char *metric; /* one of EXPLAINED_METRICS; by default what check fails */
	const char *profiler;
	int top; /* how many functions to list */
	const char *format;
	const char *output;
	const char *flame;
	const char *callgrind; /* a folder for the profiles of both sides */
};

/* Call interrupt_defer() first. Neither stores anything. */
int explain_test(struct project *project, const struct chosen_test *chosen,
		 const struct explain_options *options, struct diag *diag);
/* test is only a title, and may be NULL. The plan says how the exact counter measures the commands. */
int explain_commands(const char *test, const struct plan *plan, const struct explain_options *options,
		     struct diag *diag);
