/* target.h: a machine to measure on: this one, or one behind ssh or adb. Programs can be run there, processes
 * signalled and files fetched; measure.h builds on that to run perf.
 *
 * An open target is one shell over there, which owns a private folder and does what we write to it. When its
 * input ends, for whatever reason, it kills what it started and removes the folder. Every call gives
 * -ECONNRESET once the connection is lost. */
#pragma once

#include <sys/types.h>

#include "util/arena.h"
#include "util/array.h"
#include "util/cleanup.h"

/* Where the kernel lists its PMUs, the sources of events. */
#define TARGET_PMU_FOLDER "/sys/bus/event_source/devices"
#define ARM_EVENT_FILES TARGET_PMU_FOLDER "/armv*/events/*"

struct target_options {
	const char *url;  /* ssh://[USER@]HOST[:PORT] or adb://[SERIAL]; NULL or "local" for this machine */
	const char *perf; /* the program on the target; NULL for "perf" */
	bool as_root;     /* for everything but the user's command */
	const char *ssh;  /* a shell command line in place of "ssh" */
	string_list ssh_options; /* each is given to ssh's -o */
	int link_timeout_s; /* the silence after which either end gives the other up; 0 for the default */
};

struct target;

/* Whether the options name another machine. */
bool target_is_elsewhere(const struct target_options *options);

/* Connects. options is borrowed. */
int target_open(const struct target_options *options, struct target **ret, struct diag *diag);

/* Waits until the target has cleaned up, if it can still be reached. */
void target_close(struct target *target);
DEFINE_CLEANUP(struct target *, target_close)
#define AUTO_TARGET AUTO(target_closep)

/* The perf program's name there. */
const char *target_perf(const struct target *target);

/* Runs a helper to its end, in the C locale and without input, and returns its status as a shell gives it.
 * Its stdout is added to out_fd, or dropped if that is -1. Allocates no memory. */
int target_execute(struct target *target, const char *const *argv, int out_fd, struct diag *diag);

/* The same, with its stdout as text for free(). The helper "complaint" gives the stderr of the one before. */
int target_capture(struct target *target, const char *const *argv, char **ret, struct diag *diag);

/* A process that is gone already is no error. */
int target_signal(struct target *target, pid_t pid, int number, struct diag *diag);

/* Adds a file of the target, from offset on, to out_fd. -ENOENT if it cannot be read. */
int target_fetch(struct target *target, const char *path, size_t offset, int out_fd, struct diag *diag);

/* The same, as text for free(). */
int target_fetch_text(struct target *target, const char *path, size_t offset, char **ret, struct diag *diag);

/* What to do if the target's kernel does not let the user count. */
const char *target_rights_hint(const struct target *target);

/* What a target says about itself. A field is empty if it does not tell. */
struct target_facts {
	const char *cpuinfo;    /* the text of /proc/cpuinfo */
	const char *pmus;       /* the kernel's sources of events, one a line */
	const char *arm_events; /* the text of ARM_EVENT_FILES */
	const char *kernel;     /* its release */
	const char *tools;      /* "perf 6.1.187" */
};

int target_describe(struct target *target, struct arena *arena, struct target_facts *ret, struct diag *diag);
