/* doctor.h: what this machine can count, why not more, and at what cost. */
#pragma once

#include <stdio.h>

#include "config/project.h"

struct finding {
	const char *topic;
	const char *text;
	const char *remedy; /* NULL when all is well */
};

/* One counter on a small fixed program. */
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
int doctor_examine(struct diagnosis *diagnosis, struct project *project, struct diag *diag);
int doctor_try_counters(struct diagnosis *diagnosis, struct diag *diag);

void doctor_add(struct diagnosis *diagnosis, const char *topic, const char *remedy, const char *format, ...)
	PRINTF_LIKE(4);

void doctor_write_text(const struct diagnosis *diagnosis, FILE *out);
void doctor_write_json(const struct diagnosis *diagnosis, FILE *out);
void diagnosis_free(struct diagnosis *diagnosis);
