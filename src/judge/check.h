/* check.h: judges the revision checked out against its baselines, or one side against another, and writes the
 * reports of a judgement. Judging and writing are apart, so that gate can retry in between. */
#pragma once

#include <stdio.h>

#include "baseline/base.h"
#include "config/config.h"
#include "config/project.h"
#include "model/verdict.h"
#include "util/keyset.h"

/* How to judge. What is left zeroed comes from the environment, then perfward.ini, then the defaults. */
struct check_options {
	string_list windows;  /* [GLOB=]SPEC; the last match wins */
	const char *baseline; /* a revision or label at which the search starts */
	const char *into;     /* the branch that the revision goes into */
	const char *ci_env;   /* the env of GHC's CI notes that serves every env */
	const char *ignore;   /* "increases", "decreases" or "all" */
	bool strict;
	bool allows_luck; /* the allowance is to cover the failures that noise can explain, too */
	string_list allow_files;
	const char *drift;            /* the budget, as "3%", or "off" */
	int drift_span;               /* in commits */
	struct config_options config; /* filled by a group of its own, config_option_specs */

	const struct base *base; /* if it has been found already, as by fetching; may be NULL */

	/* If check_hold_allow_files() has read them: the text of each of allow_files. */
	const struct held_text {
		const char *bytes;
		size_t size;
	} * allow_texts;
};

/* A value from a retry that was not stored, because it lay too far past its baseline. */
struct rejected_retry {
	struct series series; /* first, for series_compare() */
	quantity value;
};

typedef ARRAY(struct rejected_retry) retry_list;

/* Which series to judge. Zeroed, it takes all that were measured on the revision. */
struct check_selection {
	const char *const *tests; /* names or globs, NULL-terminated; one that matches nothing is an error */
	const char *env;          /* NULL for every env that has a run on the revision */
	const char *way;          /* NULL for all */
	const char *phase;        /* PHASE_RUN or PHASE_COMPILE; NULL for both */
	const char *metric;       /* a glob; NULL for all */
	bool literal;             /* the tests are names, never globs */
	bool measured_only;       /* part of a suite was run: leave out the missing series */
	bool expects_pairs;       /* paired timing was asked for */
	const struct keyset *untimed; /* the selection keys of what it has left out on purpose; may be NULL */

	/* The only runs of the revision that count, by the 8 bytes of their ids; NULL for all. The others are
	 * treated as if the store did not have them. */
	const struct keyset *runs;
	const retry_list *rejected_retries; /* they move no verdict, but can show noise; may be NULL */
};

/* Where the reports go. */
struct check_outputs {
	const char *format; /* of the main report; NULL for text */
	string_list files;  /* FORMAT=FILE for one more report; a bare FILE takes the main one in place of the
			       stream */
	bool verbose;
};

/* Finds every mistake that needs no measurement, so that a long suite is not run in vain. outputs may be
 * NULL. */
int check_validate(struct project *project, const struct check_options *options,
		   const struct check_outputs *outputs, struct diag *diag);

/* Reads the files of allowances into the arena, for options that are to be judged by more than once. */
int check_hold_allow_files(struct check_options *options, struct arena *arena, struct diag *diag);

/* Finds the base of project->revision, whose strings then live as long as the project. request needs only
 * what the options and perfward.ini do not say. */
int check_find_base(struct project *project, const struct check_options *options, struct base_request request,
		    struct base *ret, struct diag *diag);

/* The same check of the outputs alone. */
int check_validate_outputs(const struct check_outputs *outputs, struct diag *diag);

/* Fills a zeroed judgement of project->revision. Prints nothing and writes nothing. A regression is no error,
 * and nor is a revision without measurements, which sets nothing_measured. */
int check_judge(struct project *project, const struct check_options *options,
		const struct check_selection *selection, struct judgement *ret, struct diag *diag);

/* Stores the allowances of a request, so that they still count once it has been squashed. The options must
 * have a base, and hold their files. */
int check_carry_allowances(struct project *project, const struct check_options *options,
			   const struct judgement *judgement, struct diag *diag);

#define COMPARE_AXIS_NAMES "commit|way|env"

struct compare_sides {
	const char *expected; /* A */
	const char *actual;   /* B */
	const char *axis;     /* one of COMPARE_AXIS_NAMES; NULL for the first of them that has both sides */
};

/* The same for B against A, as compare does. Ways and envs are those of project->revision. A side without
 * runs is an error. */
int compare_judge(struct project *project, const struct compare_sides *sides,
		  const struct check_options *options, const struct check_selection *selection,
		  struct judgement *ret, struct diag *diag);

/* Whether a shallow clone lacks history that check_judge() would use: for a baseline, for the allowances
 * since one, for a learned window or for drift. Returns 1 or 0, and the commit at which the search starts,
 * which lives as long as the project. With only_to_base, no history is wanted for finding older baselines. */
int check_lacks_history(struct project *project, const struct check_options *options,
			const struct check_selection *selection, bool only_to_base, const char **ret_start,
			struct diag *diag);

/* Whether standard output is to hold a document, such as JSON, which any other output there would spoil. */
bool check_prints_document(const struct check_outputs *outputs);

/* Writes the main report to stream, and the others to their files. */
int check_publish(const struct judgement *judgement, const struct check_outputs *outputs, FILE *stream,
		  struct diag *diag);

/* Returns 0 for a pass, 1 for a failed verdict, or -ENODATA, with the reason, when nothing was measured. */
int check_conclude(const struct judgement *judgement, struct diag *diag);
