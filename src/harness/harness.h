/* harness.h: the test harnesses whose cases can be measured one by one, behind one interface. A harness only
 * says which commands to run, and the room "cases" runs them. To add one, write its file and list it in
 * HARNESSES.
 *
 * There are two ways to get at a case.
 *
 * Together: a hook inside the test's own process reports each case by the protocol of docs/regions.md. The
 * test runs once.
 *
 * Apart: the test runs once plainly and uncounted, which gives its status, output and reports. Each case then
 * runs in a process of its own, whose output nobody sees. If that process reports a case, that is the count.
 * Otherwise the count of a blank, which starts the program and runs no case, is taken off. For a benchmark,
 * the count of N iterations is taken off that of 2N. */
#pragma once

#include "plan/plan.h"
#include "process/spawn.h"

struct harness_case {
	const char *name;   /* the harness's own, and unique in its program */
	const void *detail; /* whatever else the harness needs in order to run it */
	bool is_benchmark;
	bool is_wanted; /* set by the caller, after list() */
};

/* One test, as its harness sees it. */
struct harness_call {
	const struct plan *plan;
	const char *const *command;
	const char
		*program; /* the absolute path of the command's first word; NULL if there is no such file */
	const char *const
		*variables;     /* as the test is to get them; not yet set when it is being recognised */
	const char *scratch;    /* a private folder, or NULL until harness_scratch() has made it */
	void *state;            /* the harness's own, in the arena */
	const char *why_missed; /* outcome() may set it, to explain HARNESS_MISSED to the user */
	ARRAY(struct harness_case) cases;
	struct program_text *text; /* see harness/program.h */
	struct arena arena;
};

/* What to start. It comes filled with the test's own words, and with no change to its variables. */
struct harness_command {
	string_list words;
	string_list changes; /* as for variables_change() */
};

enum harness_outcome {
	HARNESS_RAN,     /* the status tells whether it passed */
	HARNESS_SKIPPED, /* the case has skipped itself, and has no series */
	HARNESS_MISSED,  /* the command has not run that one case, and so has measured something else */
};

struct harness {
	const char *name; /* as messages spell it */

	/* The instructions by which its other cases can move the count of one. Its page of the manual states
	 * it, and the default window of a case has it as its floor. */
	unsigned slack;

	/* The instructions by which its runtime's seeds and threads can move a count, unless --steady holds
	 * them still. It adds to the slack, and a benchmark gets enough iterations to outweigh it. */
	unsigned noise;

	/* The most iterations that a benchmark is worth; 0 leaves that to the caller. */
	unsigned most_iterations;

	/* The command of hook() cannot stand for the test. As for cases that are apart, the test then runs
	 * plainly first, and nobody sees that command's output. */
	bool runs_again;

	/* Its hook knows what to do with PERFWARD_CASE_WORKER, which suite/workers.h describes. */
	bool starts_workers;

	/* Whether the command runs this harness's cases. It must start no process, and be sure: a program
	 * that is taken for a harness gets that harness's flags. */
	bool (*recognise)(struct harness_call *call);

	/* The same question for a test that is measured whole: whether it times benchmarks, whose number of
	 * iterations the clock decides. It is asked of every test, so it must be quick. May be NULL. */
	bool (*times_benchmarks)(struct harness_call *call);

	/* Adds the cases that the command would run, in their order. It is called before isolate(), and
	 * before hook() if only some cases are wanted. May be NULL if the hook asks for each case whether it
	 * is. */
	int (*list)(struct harness_call *call, struct diag *diag);

	/* Together. Makes the command report its cases and, if any are listed, run only the wanted ones.
	 * Returns 1, or 0 if this program must be measured apart. May be NULL. */
	int (*hook)(struct harness_call *call, struct harness_command *command, struct diag *diag);

	/* Apart. Makes the command run one case so many times, and write none of the test's reports. That is
	 * once for a case that is no benchmark, and 0 for its blank. Blanks with equal commands are run once.
	 * May be NULL. */
	int (*isolate)(struct harness_call *call, const struct harness_case *item, unsigned times,
		       struct harness_command *command, struct diag *diag);

	/* Apart. Reads what such a command has printed, on both streams. May be NULL. */
	enum harness_outcome (*outcome)(struct harness_call *call, const struct harness_case *item,
					const char *output);
};

/* The first that recognises a command has it. */
#define HARNESSES(X)        \
	X(pytest)           \
	X(node)             \
	X(junit)            \
	X(go)               \
	X(criterion)        \
	X(libtest)          \
	X(googletest)       \
	X(google_benchmark) \
	X(catch2)           \
	X(doctest)

#define HARNESS_DECLARE(name) extern const struct harness harness_##name;
HARNESSES(HARNESS_DECLARE)

/* Fills a zeroed call. Both the plan and the command must outlive it. */
void harness_call_open(struct harness_call *call, const struct plan *plan, const char *const *command);
void harness_call_close(struct harness_call *call);

/* These give NULL if no harness answers yes. */
const struct harness *harness_recognise(struct harness_call *call);
const struct harness *harness_of_benchmarks(struct harness_call *call);
const struct harness *harness_of_workers(struct harness_call *call);

void harness_command_free(struct harness_command *command);

/* The rest is for the harnesses' own use. This one runs a command that only asks something, in the test's
 * folder and with its variables. Any status will do. changes may be NULL. */
int harness_capture(struct harness_call *call, const char *const *words, const char *const *changes,
		    struct capture *ret, struct diag *diag);

/* As harness_capture(), but a status other than 0 is an error. */
int harness_ask(struct harness_call *call, const char *const *words, const char *const *changes,
		struct capture *ret, struct diag *diag);

/* A path of the test's command as it reads from our own folder, for free(). */
char *harness_path(const struct harness_call *call, const char *path);

/* Adds a case to the list, and keeps a copy of its name. */
struct harness_case *harness_add_case(struct harness_call *call, const char *name);

/* Sets call->scratch, unless it is set. */
int harness_scratch(struct harness_call *call, struct diag *diag);

/* The absolute path of one of the files that src/harness/hooks installs. */
int harness_find_hook(struct harness_call *call, const char *name, const char **ret, struct diag *diag);

/* Puts an item before those that a variable such as PYTHONPATH has for the test. */
void harness_prepend(struct harness_call *call, struct harness_command *command, const char *variable,
		     const char *item, char separator);
