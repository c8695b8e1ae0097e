/* counter.h: the ways to count a command's events, behind one interface.
 *
 * A counter serves one execution of one command:
 *
 *   open, fork, attach, toggle(on, or off for regions), [child: exec], toggle…, the command ends, read, close
 *
 * To add one, write its file, name that in src/meson.build, and list the counter in COUNTER_KINDS. */
#pragma once

#include <sys/types.h>

#include "counter/events.h"
#include "model/run.h"
#include "util/keyset.h"
#include "vgtool/handoff/ledger.h"

/* What the exact counter can count beside instructions, in the order of its metrics. */
enum cost {
	COST_SYSCALLS,
	COST_COPIED_BYTES,
	COST_ALLOCATIONS,
	COST_ALLOCATED_BYTES,
	COST_PEAK_HEAP,
	N_COSTS,
	ALL_COSTS = (1 << N_COSTS) - 1, /* as a set, which has a bit for each */
};

struct counter_request {
	const struct event_list *events; /* outlives the counter; no cost is among them */
	unsigned costs;                  /* the set of those that are wanted */
	unsigned named_costs;            /* those of them that the user has named, as events */
	bool regions;                    /* start switched off */
	bool cases;                      /* the command may switch counting, and the caller may split() */
	int control_fd, ack_fd;  /* with either: the pipes through which the command switches counting */
	const char *perf;        /* the perf program; NULL for the one in PATH */
	const char *attribution; /* a folder for the exact counter to attribute its counts in; may be NULL */
	int64_t started_ns;      /* since 1970: a file that has changed since then is FILE_FRESH */
	unsigned steady;         /* the parts to hold still, as enum steady_part */
	bool prefers_perf; /* its file or its events are wanted: "auto" then takes perf wherever that works */
};

/* What one event came to. Strings are static or live in the arena given to read(). */
struct count {
	enum reading_state state; /* READING_UNAVAILABLE if the machine lacks the event */
	quantity value;           /* when counted or scaled; times are in ns */
	const char *unit;         /* NULL for a plain count */
	bool user_only;           /* narrowed to user space for lack of rights */
	const char *why;     /* the cause when there is no value; with one, a remark for the user, or NULL */
	const char *hint;    /* the remedy; may be NULL */
	bool only_if_failed; /* the remark is of no use if the command has passed */
	bool is_peak;        /* of several stretches it is the highest, and not the sum */
};

bool count_has_value(const struct count *count);

/* Adds the count of another stretch. A sum is only as good as its worst part. */
void count_add(struct count *sum, const struct count *part);

/* The first member of each counter's own state. */
struct counter {
	const struct counter_kind *kind;
	const char *version;  /* of what counts, "valgrind 3.19.0"; may be NULL; looked at after read() */
	const char *file;     /* after read(): what perf wrote, in the arena; NULL for the other counters */
	const char *syscalls; /* after read(): the value for TAG_SYSCALLS, in the arena; may be NULL */
	const char *attribution; /* after open(): its own folder, below that of the request; may be NULL */
	pid_t helper;    /* a process of the counter's, which must not outlive us; 0 if there is none */
	unsigned causes; /* after read(): the causes of noise that it saw, as enum steady_part */
	bool is_refused; /* after attach(): the kernel has given it none of its events */
};

/* A metric, without its phase. */
struct counter_metric {
	const char *name;
	const char *unit;  /* NULL for a plain count */
	bool on_request;   /* it is given only if it is asked for, as a cost or as an event */
	const char *event; /* the event that it simulates, and that asks for it too; may be NULL */
};

/* The rows of the exact counter's metrics that follow its instructions, by enum cost. */
extern const struct counter_metric *const counter_costs;

/* What a run gives by default, beside instructions, under every counter that does not slow the test. The rows
 * are in the order of their names, and end in a zeroed one. */
extern const struct counter_metric counter_native_metrics[];

/* An entry of list_files() that names no file, and says that there was not room for all. */
#define FILES_MAY_LACK_SOME "?"

struct counter_kind {
	const char *name;

	/* The metrics that it can give, with instructions first, ending in a zeroed row. NULL for a
	 * counter that gives a metric for each event of the request. */
	const struct counter_metric *metrics;
	bool slows;          /* the test runs many times slower, and its times and memory are not its own */
	const char *program; /* the outside program that counts, if it must be asked for its version */
	bool steadies; /* it can hold random bytes, the clock, threads and cores still, and sees their use */
	bool awaits_orphans; /* the caller adopts orphans, and gives them a short time to end before read() */

	/* 0 if it can work here, else says why not. Starts no process. */
	int (*available)(const struct counter_request *request, struct diag *diag);

	/* Before the fork. Descriptors must be close-on-exec. -EINVAL, from here or from the first toggle(),
	 * means that the request is wrong; after any other error the command runs without this counter. */
	int (*open)(const struct counter_request *request, struct counter **ret, struct diag *diag);

	/* Optional. The child exists, and waits before its exec. */
	int (*attach)(struct counter *counter, pid_t child, struct diag *diag);

	/* Optional. Called in the child in place of execve(), once its directory, descriptors and signals are
	 * final, for each candidate in PATH and for /bin/sh after ENOEXEC. Returns a negative errno. */
	int (*exec)(struct counter *counter, const char *path, char *const argv[], char *const envp[]);

	/* Switches counting on or off, and has done so when it returns. It may be asked for the state that it
	 * is already in. NULL for a counter that is always on, which cannot count regions. */
	int (*toggle)(struct counter *counter, bool on, struct diag *diag);

	/* While counting is off: gives what has been counted since the last split, as read() does, and starts
	 * again from zero. NULL for a counter that cannot tell the cases of one process apart. */
	int (*split)(struct counter *counter, struct count *counts, struct arena *arena, struct diag *diag);

	/* Optional, while counting is off and just after a split. Says which case is counted next, by a
	 * number below COSTS_CASES that stays the same for all its stretches; 0 for regions without a name.
	 * The costs of a case that is not wanted are counted, but need not be attributed. */
	void (*choose)(struct counter *counter, unsigned case_number, bool is_wanted);

	/* Fills one zeroed count for each of its metrics. After an error, all of them are unmeasured. */
	int (*read)(struct counter *counter, struct count *counts, struct arena *arena, struct diag *diag);

	/* Optional, for a counter that sees what the command reads. Adds each file that it has used, as an
	 * enum file_use and an absolute path. */
	void (*list_files)(struct counter *counter, struct keyset *files);

	/* Ends the helper, and frees the counter. */
	void (*close)(struct counter *counter);
};

/* The counters that a user can choose. */
#define COUNTER_KINDS(X) X(perf) X(exact) X(native) X(cachegrind)

#define COUNTER_DECLARE(name) extern const struct counter_kind counter_##name;
COUNTER_KINDS(COUNTER_DECLARE)
extern const struct counter_kind counter_none; /* under a profiler; nobody can ask for it by name */

/* Those of COUNTER_KINDS, and a NULL. */
extern const struct counter_kind *const counter_kinds[];

#define COUNTER_CHOICE(name) "|" #name
#define COUNTER_CHOICES "auto" COUNTER_KINDS(COUNTER_CHOICE)

/* Runs that were read from GHC's refs/notes/perf and refs/notes/ci/perf have these in place of a counter. */
#define COUNTER_GHC "ghc-notes"
#define COUNTER_GHC_CI "ghc-ci-notes"

/* These take the name that a run has recorded, which may be NULL or that of no counter here. */
const struct counter_kind *counter_named(const char *name);
bool counter_slows(const char *name);
bool counter_is_ghc(const char *name); /* either of the two above */
bool counter_is_ghc_ci(const char *name);

/* The counter that declares this metric, given without its phase and region; NULL if none does. */
const struct counter_kind *counter_of_metric(const char *name);

/* Whether an event is something that a counter with metrics of its own gives under one of their names. */
bool counter_covers_event(const struct counter_kind *kind, const char *event);

/* Whether the request gets this metric from the counter that declares it. */
bool counter_is_asked_for(const struct counter_metric *metric, const struct counter_request *request);

/* The set that holds just the cost of this name, which is empty for any other name. */
unsigned counter_cost_named(const char *name);

/* Whether the request wants costs that this counter cannot give, so that the exact one must run as well. */
bool counter_lacks_costs(const struct counter_kind *kind, const struct counter_request *request);

/* The counter to go on with after one that was chosen as "auto" has failed to start, or NULL. */
const struct counter_kind *counter_stand_in(const struct counter_kind *failed,
					    const struct counter_request *request);

/* Whether name leaves the choice to us. */
bool counter_is_auto(const char *name);

/* The counter that name stands for on this machine. "auto" and NULL give perf where it can count what is
 * asked for, native where only the perf program is missing, and exact where instructions are wanted and there
 * is no PMU. "exact" gives cachegrind where our tool is not built. Starts no process. -EINVAL for an unknown
 * name. */
int counter_choose(const char *name, const struct counter_request *request, const struct counter_kind **ret,
		   struct diag *diag);

/* Whether the exact counter can be built for this kind of machine. */
#if defined(__x86_64__) || defined(__aarch64__)
#define COUNTER_EXACT_IS_PORTED true
#else
#define COUNTER_EXACT_IS_PORTED false
#endif

/* What to do on this machine about something that cachegrind cannot count, and the other counters can. */
const char *counter_hint_beyond_cachegrind(void);

/* 0 if the kernel lets this user count instructions in hardware; else says why not, with the remedy. */
int counter_probe_pmu(struct diag *diag);

/* The same for counting anything at all. */
int counter_probe_rights(struct diag *diag);
