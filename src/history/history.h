/* history.h: series along the first parents of a commit, as plain data, read from the store and replayed
 * under a policy if that is asked for. views.h writes them as log, replay and the HTML page show them. A
 * position called "at" is an index of the measured commits, and one called "place" an index of the line,
 * which also has the commits that were not measured. A "span" counts the commits of the line that lie behind
 * a change: the one at which it was seen, and those before it that the series has no value for. */
#pragma once

#include "baseline/ancestry.h"
#include "judge/check.h"

/* A step that starts a lasting new level. */
struct history_step {
	size_t at;               /* the first commit of the new level */
	double before, after;    /* the medians of the two levels */
	const char *allowed_by;  /* NULL unless an allowance covers it */
	const char *environment; /* how the conditions changed with it, which makes it no commit's; or NULL */
	bool other_company;      /* it is of a case, and other cases came or went with it */
	size_t span;

	/* The move between the two neighbouring points, as a fraction, if that is surely much less than the
	 * step. The rest then came at the commits around. Otherwise it is NAN. */
	double own_change;
};

/* An allowance that names a series, at the first commit from its own on that has a value. */
struct history_allowance {
	size_t at;
	const char *source;
	size_t place; /* of the commit that brought it */
};

/* A point whose conditions differ from those of the point before it, in a way that can move the series. */
struct history_differences {
	size_t at;
	struct differences differences;
};

/* What gate --explain found for a point. */
struct history_causes {
	size_t at;
	const char *baseline; /* that they were found against; may be NULL */
	const struct causes *causes;
};

/* The timing behind a point of a paired series. Fractions: 0.02 is 2% slower than its base. */
struct history_timing {
	size_t pairs; /* 0 if there is no timing */
	size_t span;  /* from its base */
	double change;
	double low, high; /* the interval; NAN with fewer than two pairs */
};

/* A replayed verdict that fails, or that lies outside its window. */
struct replayed_verdict {
	const char *words;      /* as wording_verdict() gives them */
	const char *allowed_by; /* may be NULL */
	double change;          /* from the baseline, or the whole of a drift; NAN if there is none */
	size_t span;            /* from the baseline, or from the start of a drift */
	enum verdict verdict;
	bool pass;
};

/* What the replay found for one series at one commit. */
struct replayed {
	double lower, upper;                    /* NAN without a baseline */
	const struct replayed_verdict *verdict; /* NULL unless it needs a look */
};

/* Windows in percent, as SPECs. NULL if no value of the series had a baseline. */
struct suggestion {
	const char *quiet;    /* the tightest that fails no commit */
	const char *catching; /* the tightest that fails only at the steps set aside */
	const struct history_step *set_aside;
	size_t n_set_aside;
	double spread;                /* the widest that the windows allow for, as a fraction */
	struct noise_diagnosis noise; /* zeroed unless the series was unsteady at some commit */
	size_t n_unmeasured;          /* commits that fail under any window but "always" */
};

struct history_series {
	struct series name;   /* first, for series_compare() */
	const char *unit;     /* may be NULL */
	const double *values; /* one for each commit; NAN is a gap */
	size_t n_points;
	size_t first, last; /* the commits of the oldest and the newest point */
	double noise;       /* as a fraction; NAN with too few points */
	const struct history_step *steps;
	size_t n_steps;
	const struct history_allowance *allowances;
	size_t n_allowances;
	const struct history_timing *timings; /* one for each commit; NULL unless the series is paired */

	/* Only with HISTORY_BOUNDS. Each list is in the order of the commits. */
	const struct history_differences *differences;
	size_t n_differences;
	const struct history_causes *causes;
	size_t n_causes;

	/* Set by a replay. */
	const char *window;
	struct replayed *replayed; /* one for each commit; NULL unless the bounds were asked for */
	struct suggestion suggestion;
};

struct replayed_failure {
	size_t at;
	size_t span;          /* as in struct replayed_verdict */
	struct result result; /* without its learned basis and its other findings, and with only the size of
				 its drift */
};

/* A zeroed one is empty. Everything in it lives until history_free(). */
struct history {
	commit_list commits; /* the measured ones, oldest first */
	commit_list line; /* all first parents from the oldest of those on, measured or not, oldest first */
	ARRAY(struct history_series) series; /* in the order of series_compare(); each has a point */
	bool head_unmeasured;                /* the newest of the commits is not the one checked out */
	bool goes_on;                        /* older measured commits were left out */

	/* Set by a replay. */
	ARRAY(struct replayed_failure) failures; /* oldest first */
	size_t n_compared, n_gated, n_allowed;   /* values; the last two are among the first */
	const char *unmatched_window;            /* the first typed window that matched no series, or NULL */
	const char *config;                      /* the suggestions, as text for perfward.ini */

	struct arena arena;
};

enum history_detail {
	HISTORY_VALUES,      /* with their steps, allowances and noise */
	HISTORY_BOUNDS,      /* and the bounds and verdict that check would have given each, and its causes */
	HISTORY_SUGGESTIONS, /* or instead the failures, and the windows that would have had none */
};

struct history_options {
	struct check_selection selection;
	int last;          /* how many measured commits; 0 for the default */
	bool catch_steps;  /* suggest windows that still fail at the real steps */
	bool may_be_empty; /* finding no series is no error */
};

/* Fills a zeroed history that ends at project->revision, or at its nearest measured ancestor. The
 * number of git calls does not depend on the number of commits or series. */
int history_read(struct project *project, const struct check_options *policy,
		 const struct history_options *options, enum history_detail detail, struct history *ret,
		 struct diag *diag);

/* Where a measured commit stands in the line. */
size_t history_place(const struct history *history, size_t at);

/* The size of a step, as change_fraction() gives it. */
double step_fraction(const struct history_step *step);

/* The last commit before those of a step's span. */
const struct measured_commit *history_step_start(const struct history *history,
						 const struct history_step *step);

/* NULL if no step starts at that commit. */
const struct history_step *history_step_at(const struct history_series *series, size_t at);

/* NULL if the history lacks the series. */
struct history_series *history_find(const struct history *history, const struct series *name);

void history_free(struct history *history);
