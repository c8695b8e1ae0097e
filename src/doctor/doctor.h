/* doctor.h: perfward doctor, which tells what this machine can count, why it cannot count more, and at what
 * cost. Its diagnosis has findings, with a remedy for each problem, and a trial of each counter. */
#pragma once

#include <stdio.h>

#include "config/project.h"

struct finding {
	const char *topic;
	const char *text;
	const char *remedy; /* NULL when all is well */
};

/* How one counter did on a small fixed program. */
struct trial {
	const char *counter;
	const char *metric; /* the steadiest thing that it counts */
	double noise;       /* the range of the repeats over their median */
	double start_ms;    /* added to a command that does nothing */
	double slowdown;    /* of the program itself */
};

/* Start from a zeroed one. */
struct diagnosis {
	ARRAY(struct finding) findings;
	ARRAY(struct trial) trials;
	struct arena arena;
};

/* Neither of these changes the store or the repository. A problem is a finding, not an error. */
void doctor_examine(struct diagnosis *diagnosis, struct project *project);
int doctor_examine_counters(struct diagnosis *diagnosis, bool tries_them, struct diag *diag);

/* Adds a finding. topic is borrowed, and remedy is copied. */
void doctor_add(struct diagnosis *diagnosis, const char *topic, const char *remedy, const char *format, ...)
	PRINTF_LIKE(4);

/* format is "json", or anything else for text. */
void doctor_write(const struct diagnosis *diagnosis, const char *format, FILE *out);
void diagnosis_free(struct diagnosis *diagnosis);
