/* bisect.h: finds the commit that moved a metric, along the first parents between two commits. It uses stored
 * values where there are any, and has the other commits built and measured. */
#pragma once

#include "config/project.h"
#include "model/chosen_test.h"

#define BISECT_FORMATS "text|json"

/* Zero is the default of every field. */
struct bisect_options {
	const char *good;   /* a revision before the change, whichever way it went */
	const char *bad;    /* one after it */
	const char *metric; /* a glob */
	int most_samples;   /* to take at one commit of a noisy series */
	const char *format;
};

/* Writes what it found to stdout, and its progress to stderr. Call interrupt_defer() first. */
int bisect_test(struct project *project, const struct chosen_test *chosen,
		const struct bisect_options *options, struct diag *diag);
