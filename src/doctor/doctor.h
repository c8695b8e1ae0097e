/* doctor.h: perfward doctor, which tells what this machine can count, why it cannot count more, and at what
 * cost. Its diagnosis has findings, with a remedy for each problem, and a trial of each counter. Given a
 * command, it tells instead whether that is steady enough to be gated. */
#pragma once

#include <stdio.h>

#include "config/project.h"
#include "model/conditions.h"
#include "model/noise.h"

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

/* How one metric of the user's command spread over several runs. */
struct probed_metric {
	const char *name;
	const char *window; /* the default one's SPEC */
	struct spread spread;
	bool is_unsteady; /* the spread is over half of that window */
};

/* Several runs of the user's command. The name of its instructions is NULL if none was made. */
struct probe {
	struct probed_metric instructions;
	const struct probed_metric *costs; /* those that were counted */
	size_t n_costs;
	const char *why_absent; /* some cost was not counted; NULL if all that were asked for were */
	bool lacks_only_heap;   /* and that is because the heap cannot be seen */

	const struct conditions *conditions;
	bool is_unsteady; /* in any of those metrics */
	struct noise_diagnosis diagnosis;
};

/* The spread as a fraction of the lowest count. */
double probe_fraction(const struct probed_metric *metric);

/* Zero is the default of every field but the first. */
struct command_options {
	const char *const *command;
	const char *counter;
	const char *stdin_path;
	int runs;
	int expect_exit;
	bool costs;
};

/* Start from a zeroed one. */
struct diagnosis {
	ARRAY(struct finding) findings;
	ARRAY(struct trial) trials;
	struct probe plain, steadied; /* of a command: as it is, and under --steady */
	struct arena arena;
};

/* Neither of these changes the store or the repository. A problem is a finding, not an error. */
void doctor_examine(struct diagnosis *diagnosis, struct project *project);
int doctor_examine_counters(struct diagnosis *diagnosis, bool tries_them, struct diag *diag);

/* Nor does this, but a command that fails, or whose instructions cannot be counted, is an error. */
int doctor_examine_command(struct diagnosis *diagnosis, const struct command_options *options,
			   struct diag *diag);

/* Starts the words of a perfward run that measures into a scratch store, and asks nothing of git or of
 * perfward.ini. Its variables are to be changed by doctor_unset_variables. The strings are borrowed. */
void doctor_start_run_line(string_list *words, const char *self, const char *store, const char *counter,
			   const char *name);
extern const char *const doctor_unset_variables[];

/* Adds a finding. topic is borrowed, and remedy is copied. */
void doctor_add(struct diagnosis *diagnosis, const char *topic, const char *remedy, const char *format, ...)
	PRINTF_LIKE(4);

/* format is "json", or anything else for text. */
void doctor_write(const struct diagnosis *diagnosis, const char *format, FILE *out);
void diagnosis_free(struct diagnosis *diagnosis);
