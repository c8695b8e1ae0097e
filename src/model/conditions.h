/* conditions.h: all that decides a run's values and is not in the commit, and how two runs differ in that.
 * docs/conditions.md lists them.
 *
 * They travel as one text, in the field where release 0.1.0 kept only the counter's version, so that release
 * carries them through its store, notes and exports without knowing. That version comes first. Entries
 * follow in the order of strcmp(), each as "|NAME=VALUE". */
#pragma once

#include "model/run.h"
#include "util/arena.h"

/* A name that starts with '#' is a tag. It tells how the run came about, and is never compared. */
#define TAG_PROJECT "#project"       /* the folder of perfward.ini, from the repository's root */
#define TAG_SOURCE "#source"         /* the folder that the driver's tests come from, likewise */
#define TAG_ROOT "#root"             /* the checkout's path, if the command mentions it */
#define TAG_BUILD "#build"           /* the same for a build folder outside the checkout */
#define TAG_SCRATCH "#scratch"       /* it was measured in a scratch worktree */
#define TAG_SUITE "#suite"           /* a fingerprint of the suite, a space, and which part of it was run */
#define TAG_FINISHED "#finished"     /* its suite came to its end and passed; the value is suite_manner() */
#define TAG_CONTENTS "#contents"     /* under --full, a fingerprint of the files and variables that it used */
#define TAG_DROPPED "#dropped"       /* a variable that its files name, and that --full took from it */
#define TAG_DEFINITION "#definition" /* a fingerprint of what a [test] section says besides its commands */
#define TAG_COMMANDS "#commands"     /* one of those commands */
#define TAG_BORROWED "#borrowed"     /* that section is not in the commit's own perfward.ini */
#define TAG_BESIDE "#beside"         /* conditions_fingerprint() of the run that it was measured for */
#define TAG_UNLIKE "#unlike"         /* a fresh copy did not give the count of the user's checkout */
#define TAG_STALE "#stale"           /* gate found signs that its build had missed a change */
#define TAG_SKIPS "#skips"           /* the driver skipped some other test of the suite */
#define TAG_LEFTOVERS "#leftovers"   /* the checkout's untracked files, if the counter cannot see their use */
#define TAG_STRAYED "#strayed"       /* a file of the user's checkout that a run elsewhere used */
#define TAG_INSTALLED "#installed"   /* it ran code that its build or set-up had put outside its checkout */
#define TAG_DETACHED "#detached"     /* it used no file of its checkout */
#define TAG_NOISE "#noise"           /* the causes of noise that it met and that were not held still */
#define TAG_SYSCALLS "#syscalls"     /* how often it made each system call: "read 3, write 128" */
#define TAG_HEAP_LACKS "#heap-lacks" /* a known part of its heap that the figures leave out, as a phrase */
#define TAG_CASE "#case"             /* it is of a case; the value names the harness */
#define TAG_COMPANY "#company"       /* a fingerprint of the cases that shared its process, in their order */
#define TAG_ASIDE "#aside"           /* it is of a case that ran in other company only to be compared */
#define TAG_SLACK "#slack"           /* the instructions by which other cases can move this one's count */
#define TAG_ITERATIONS "#iterations" /* it is of a benchmark, and its values are the mean of so many */
#define TAG_CAUSES "#causes"         /* what gate --explain has found, as in causes.h */
#define TAG_ATTRIBUTION "#attribution" /* where its attributed costs lie, as in run/terms.h */
#define TAG_BENCHMARKS "#benchmarks"   /* it is of a whole program that times benchmarks with this harness */

/* "yes", or such as "except clock, threads". A run without --steady has no entry, which counts as "no". */
#define CONDITION_STEADY "steady"
#define CONDITION_CORES "cores"
#define CONDITION_CLEAN_ENV "clean-env"
#define CLEAN_ENV_OF_FULL "in part" /* its value where --full only implies --steady */
#define CONDITION_BUILD_VARIABLES "build variables"
#define CONDITION_INPUTS "untracked inputs"

/* These are compared too, but have fields of their own in a run. */
#define CONDITION_COUNTER "counter"
#define CONDITION_CPU "CPU model"

#define CONDITION_NONE "none" /* the value of a condition that is known to be empty */

/* Which project of a repository a run belongs to. A field that is NULL is unknown, and matches any. */
struct scope {
	const char *project, *source;
};

bool scopes_match(struct scope a, struct scope b);
struct scope conditions_scope(const char *text, struct arena *arena);

/* The conditions of a run. Where a function takes a pointer to one, NULL means that nothing is known. */
struct conditions {
	const char *counter;
	struct machine machine;
	struct scope scope; /* as its tags say */
};

/* Their text; NULL if nothing is known. */
static inline const char *conditions_text(const struct conditions *conditions)
{
	return conditions ? conditions->machine.conditions : NULL;
}

/* Whether a run with them belongs to the project. One of which nothing is known serves every project. */
static inline bool conditions_are_of(const struct conditions *conditions, struct scope scope)
{
	return !conditions || scopes_match(conditions->scope, scope);
}

/* Makes one whose strings live in the arena. */
const struct conditions *conditions_keep(const char *counter, const struct machine *machine,
					 struct arena *arena);

/* Adds an entry to a list that is on its way to conditions_join(). A NULL value adds none. */
void conditions_add(string_list *entries, struct arena *arena, const char *name, const char *value);

/* The text that has all of text, which may be NULL, and the entries. The values of one name become one. */
const char *conditions_join(const char *text, const string_list *entries, struct arena *arena);

/* The same for one entry. A NULL value gives text itself. */
const char *conditions_with(const char *text, const char *name, const char *value, struct arena *arena);

/* The text less one entry. */
const char *conditions_without(const char *text, const char *name, struct arena *arena);

/* These take a text, which may be NULL. The first gives NULL if there is no such entry, or no version. */
const char *conditions_get(const char *text, const char *name, struct arena *arena);
bool conditions_have(const char *text, const char *name);
const char *conditions_version(const char *text, struct arena *arena);

/* Whether conditions, which may be NULL, have such an entry. */
static inline bool conditions_include(const struct conditions *conditions, const char *name)
{
	return conditions_have(conditions_text(conditions), name);
}

/* Whether a run was made under --steady. If so, gives the parts that it left alone, or NULL for none. */
bool conditions_are_steady(const char *text, const char **ret_except, struct arena *arena);

/* What the tags of a case say about the size of its values. Each is 0 if there is no such tag. */
struct case_scale {
	quantity slack, iterations;
};

struct case_scale conditions_scale(const char *text);

/* Whether two runs shared their processes with the same cases, or each with none. */
bool conditions_share_company(const struct conditions *a, const struct conditions *b);

/* The entries after the version; NULL if there are none, as in an import or a run of release 0.1.0. */
const char *conditions_entries(const char *text);

/* Equal for two runs whose entries say the same about the test and its surroundings. */
const char *conditions_fingerprint(const char *text, struct arena *arena);

/* A value as it may be shared: an option or a number as it is, and else a short fingerprint, as it may be a
 * secret. */
const char *conditions_disguise(const char *value, struct arena *arena);

/* The value for a list of NAME=VALUE, which it sorts. */
const char *conditions_of_settings(string_list *settings, struct arena *arena);

/* The same for those of the variables that have one of the names, each of which may end in '*'. Both vectors
 * end with NULL. The checkout's path, which may be NULL, becomes ".". */
const char *conditions_of_variables(const char *const *variables, const char *const *names, const char *root,
				    struct arena *arena);

/* The value for some files: "a, b, c and 2 more <1f3a9c>". */
const char *conditions_summarise(const string_list *names, uint64_t hash, struct arena *arena);

/* How much can move a metric. Each level adds to the one before. */
enum sensitivity {
	SENSITIVE_TO_BUILD,    /* a file's size: tools, options, libraries and inputs */
	SENSITIVE_TO_COUNTING, /* an exact count: the counter, steadiness, the cores and the variables */
	SENSITIVE_TO_CPU,      /* instructions in user space, as a PMU counts them */
	SENSITIVE_TO_KERNEL,   /* times and all other events */
};

struct difference {
	const char *name, *before, *after;
};

struct differences {
	const struct difference *items;
	size_t count;
};

/* What differs of that which both know and can move such a metric. A condition that only one side has, such
 * as a library that a commit began to use, is no difference. Nor is any entry, if the one run was measured
 * beside the other, since only the commits can then have made them differ. Steadiness is the exception to
 * both, as it is a way of measuring. */
struct differences conditions_compare(const struct conditions *before, const struct conditions *after,
				      enum sensitivity sensitivity, struct arena *arena);
bool conditions_are_alike(const struct conditions *before, const struct conditions *after,
			  enum sensitivity sensitivity);

/* Whether the first was measured for a run with the conditions of the second, in the same surroundings. */
bool conditions_are_beside(const struct conditions *before, const struct conditions *after);

/* "compiler cc from 12.2 to 14.1; cores from 2 to 4", with at most a few of them. */
const char *differences_describe(struct differences differences, struct arena *arena);
