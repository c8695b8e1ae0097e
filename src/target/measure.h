/* measure.h: runs perf on a target from start to end: around a command, on running processes or on whole
 * CPUs. profile, watch and run --target all measure through it.
 *
 * perf is never the command's parent, because it would lose the status and change the environment. The
 * command is held before its exec until every perf has attached to it. */
#pragma once

#include <stdint.h>

#include "target/target.h"

/* What to look at. With a command and pids, cpus or all, the command only sets how long. */
struct target_scope {
	const char *const *command; /* NULL for none */
	const char *pids;           /* "12,34" */
	const char *cpus;           /* "0,2-3" */
	bool all;
	double time_s; /* then stop, and end the command and its descendants; 0 for no limit */
};

/* One perf that is to run. */
struct target_perf {
	const char *name; /* of its files in the private folder: NAME.data, NAME.stdout and NAME.stderr */
	const char *verb; /* "stat" or "record" */
	const char *const *words; /* its events and options */

	int status; /* set on return: 0 if it ended well */
	pid_t pid;
};

struct target_job {
	struct target_scope scope;
	struct target_perf *perfs;
	size_t n_perfs;
	const char *cwd; /* the command's, on the target; may be NULL */
	int streams[3];  /* our descriptors for the command's stdin, stdout and stderr; 0 or -1 for our own */

	/* If set, called about every tick_s while perf runs. A negative result ends the job. */
	int (*tick)(void *context, struct diag *diag);
	void *context;
	double tick_s;
};

struct target_outcome {
	bool started; /* every perf attached, and the command was let go */
	int status;   /* the command's, as a shell gives it; 0 without one, or if time_s ended it */
	int signal;   /* that killed the command, or 0 */
	int received; /* the latest signal that we got meanwhile, or 0 */
	bool out_of_time;
	int64_t wall_ns, user_ns, system_ns; /* of the command; -1 if unknown */
};

/* Refuses malformed lists and scopes that exclude each other. */
int target_scope_check(const struct target_scope *scope, struct diag *diag);

/* Returns once every perf has completed its data. SIGINT, SIGTERM and the like are passed to the command or,
 * without one, end the job in good order. If a perf does not start, the command does not run, and the result
 * is -EACCES for lack of rights, -ENOBUFS of lockable memory, -ENOENT of perf, -ENOTSUP of a counter,
 * or -EINVAL. After any error, only close the target. */
int target_measure(struct target *target, struct target_job *job, struct target_outcome *ret,
		   struct diag *diag);

/* The path of a perf's file with that extension. */
const char *target_perf_file(struct target *target, const struct target_perf *perf, const char *extension);

/* Puts what a perf that failed said into diag. Returns a negative errno as above. */
int target_perf_blame(struct target *target, const struct target_perf *perf, struct diag *diag);

/* Rewrites a message of perf's in place as one line, without its chatter and its usage text. */
char *target_perf_condense(char *said);
