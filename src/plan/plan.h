/* plan.h: how to measure, as one value. Flags, variables and perfward.ini all fill a plan, gate hands one to
 * each wrapper, and the store keeps one as a test's recipe.
 *
 * All of that is driven by the table plan_fields, so a new way to measure is one field here and one row
 * there. A plan borrows its strings and owns its lists. Zero is the default of every field. */
#pragma once

#include "util/arena.h"
#include "util/option.h"

enum {
	PLAN_FIELDS_MAX = 96
};

struct plan {
	/* Where the run belongs. */
	const char *name; /* of the test */
	const char *way;
	const char *env;
	bool compile;
	int attempt; /* as in struct run */

	/* --full switches on each of its parts that nothing else sets. */
	bool full;
	string_list implied; /* the names of those parts, which give way where they cannot apply */
	string_list
		delicate_tests; /* which have failed under the implied --steady or --cases, and go without */
	string_list ambient; /* under --full, run_mark_ambient() of gate's own variables, and the mark of its
				input */

	/* What counts, and how often. */
	const char *counter;
	string_list events; /* each is a list as for perf's -e */
	bool ghc_events;
	const char *perf;
	bool costs;
	string_list preparations; /* the shell lines of the test's earlier stages, for an extra execution */
	bool region;
	bool cases;
	int repeats;
	double timeout_s; /* for each repeat */

	/* What the command gets, and how it should end. */
	const char *cwd;
	const char *stdin_path, *stdout_path, *stderr_path;
	bool clean_env;
	string_list keep_env;
	bool steady;
	const char *steady_except; /* names of parts, with commas between them */
	string_list variables;     /* changes to the wrapper's own, as for variables_change() */
	int expect_exit;

	/* Statistics. */
	string_list stat_values;   /* NAME=VALUE */
	string_list stat_sizes;    /* NAME=FILE */
	string_list stat_commands; /* NAME=SHELL-COMMAND */
	bool stats;                /* give the command PERFWARD_STATS */
	bool rts;

	/* What a run leaves outside the store. */
	const char *keep_csv;
	bool summary;
	const char *output;
	bool append;

	/* How to run a suite. */
	const char *folder; /* where the user started, from the project's root: "" or "/sub"; NULL for here */
	const char *build;
	string_list driver; /* a command; without one, perfward.ini says what to run */
	int jobs;
	int retry;
	bool explain;
	double timeout_scale;
	const char *measure_base; /* "auto", "always" or "never" */
	bool own_tests_only; /* in a scratch checkout, take no test from the user's perfward.ini that its own
				lacks */

	/* Paired timing. */
	bool paired;
	double budget_s;
	bool in_turns;              /* the two sides must never run at once */
	string_list tests_in_turns; /* those of which the driver says so */
	bool has_setup;             /* earlier stages of the test prepare its files */
	const char
		*rehearsal; /* if set, nothing is counted, and each test leaves its script in this folder */

	/* Which of its tests to measure. plan/selection.h reads these. */
	string_list tests; /* globs */
	string_list ways;  /* globs over the ways of perfward.ini, and the name of a driver's one way */
	const char *shard; /* "I/N" */
	string_list only;  /* keys of tests; if there are any, they alone decide */

	/* A test whose result depends on which of its cases run, as when it must fail, runs them all. */
	bool runs_all_cases;
	string_list tests_with_all_cases; /* those of which the driver says so */

	/* For explain: the exact counter also attributes what it counts, and leaves that below this folder.
	 */
	const char *attribution;
	string_list attributed_tests; /* full names of tests and cases; if there are any, no other need be
					 attributed */

	/* For explain without the exact counter: nothing is counted, and one test's command in one phase
	 * starts under these words. */
	string_list profiler;
	const char *profiled_test;
	const char *profiled_phase; /* with an attribution too, where it leaves the other phase uncounted */

	/* What gate tells its wrappers about itself. */
	const char *driver_name;    /* of the driver that starts the wrapper; NULL if gate does */
	const char *store, *commit; /* where the gate's runs go */

	/* What a run needs in order to describe its conditions. */
	string_list conditions; /* entries that hold for the whole suite, as conditions_add() makes them */
	const char *root;       /* the checkout's path */
	const char *build_dir;  /* the driver's, unless that is the source folder too */
	const char *users_root; /* if the run stands for a commit, and so must use nothing of this checkout */
	const char *leftovers;  /* a file that lists the checkout's leftovers, each with a NUL after it */
	const char *started_ns; /* since 1970: files that changed after it were made by the build or a test */

	/* For each row, whether the user has set it, so that an explicit zero is not overridden. */
	bool given[PLAN_FIELDS_MAX];
};

/* The places where a field can be set, or that it travels to. */
enum plan_use {
	PLAN_RUN = 1 << 0, /* these five: a flag of that verb */
	PLAN_GATE = 1 << 1,
	PLAN_EXPLAIN = 1 << 2,
	PLAN_BISECT = 1 << 3,
	PLAN_TIME = 1 << 4,
	PLAN_SETTINGS = 1 << 5, /* these two: a key of that section of perfward.ini */
	PLAN_TEST = 1 << 6,
	PLAN_RECIPE = 1 << 7,    /* stored, so that explain and bisect can run the test as before */
	PLAN_UNCOUNTED = 1 << 8, /* still holds when a command runs for a profiler or in a rehearsal */
	PLAN_DESCRIBES = 1 << 9, /* tells a run about its conditions */
	PLAN_FULL = 1 << 10,     /* a part of --full */
	PLAN_ANY = -1,           /* as a filter: every field */
};

/* What a key of perfward.ini holds, where the field's type does not tell. */
enum plan_syntax {
	PLAN_AS_TYPED,
	PLAN_AS_COMMAND,
	PLAN_AS_DRIVER,
	PLAN_AS_VARIABLE_NAMES,
	PLAN_AS_STAT_VALUE,
	PLAN_AS_STAT_SIZE,
	PLAN_AS_STAT_COMMAND,
};

struct plan_field {
	const char *name; /* the field's own. Recipes are stored under it, so it never changes */
	struct option_spec option;
	enum plan_use uses;
	const char *key;      /* in perfward.ini, if that is not the flag's name */
	const char *negation; /* the name of a second flag, which switches the field off */
	enum plan_syntax syntax;
	enum plan_use variable_for; /* the one verb that reads option.env; 0 if they all do */
	bool adds_up; /* a list that gains the items of perfward.ini, and does not replace them */
};

/* Ends in a zeroed row. */
extern const struct plan_field plan_fields[];

void plan_mark_given(struct plan *plan, const struct plan_field *field);

/* Whether the flag of that name was set to no, and not merely left out. */
bool plan_switches_off(const struct plan *plan, const char *name);

/* Under --full, switches on each of its parts that the plan leaves unset. */
void plan_imply(struct plan *plan);

/* Whether the part of that name is on only because of --full. */
bool plan_implies(const struct plan *plan, const char *name);

/* Switches a part off if it is on only because of --full, and returns whether it did. */
bool plan_withdraw(struct plan *plan, const char *name);

/* Fills each field with one of these uses that plan leaves unset from the other plan, which therefore has the
 * lower precedence. Inheriting into a zeroed plan makes a copy. */
void plan_inherit(struct plan *plan, const struct plan *from, enum plan_use uses);

/* Gives each field that has all of these uses the other plan's value, set or not. Its lists are borrowed too.
 */
void plan_replace(struct plan *plan, const struct plan *from, enum plan_use uses);

/* Whether the tests run for a profiler or in a rehearsal, or only to prepare the phase that explain wants, so
 * that nothing is counted or stored. */
bool plan_is_uncounted(const struct plan *plan);

/* Whether the runs are made only to be looked into, and must not reach the user's store. */
static inline bool plan_is_unstored(const struct plan *plan)
{
	return plan_is_uncounted(plan) || plan->attribution;
}

/* PHASE_RUN or PHASE_COMPILE. */
const char *plan_phase(const struct plan *plan);

/* The fields with one of these uses that are set, as a line of quoted FIELD=VALUE words, for free(). */
char *plan_to_text(const struct plan *plan, enum plan_use uses);

/* Reads such a line into a zeroed plan, whose strings then live in the arena. */
int plan_from_text(struct plan *plan, const char *text, struct arena *arena, struct diag *diag);

/* Sets one field by its name. One that is not known, as from a later release, is passed over. */
int plan_set(struct plan *plan, const char *name, const char *value, struct diag *diag);

/* Sets the variable of each field that has a variable and a value, for a perfward started further down. */
void plan_export(const struct plan *plan, string_list *changes, struct arena *arena);

void plan_free(struct plan *plan);
#define AUTO_PLAN __attribute__((cleanup(plan_free)))
