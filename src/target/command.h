/* command.h: a user's command on a target, for measure.c alone. It is started and held before its exec,
 * released once perf counts, and at last collected or ended. */
#pragma once

#include <signal.h>
#include <sys/resource.h>

#include "target/measure.h"

/* Start from a zeroed one. */
struct target_command {
	struct target *target;
	pid_t pid;       /* on the target */
	pid_t child;     /* ours, until it ends: the command, or the ssh or adb that carries its streams */
	int wait_status; /* of child */
	struct rusage usage; /* of child */
	int64_t ended_ns;    /* when child was found to have ended */
	int release_fd;      /* on this machine, a byte written here lets the command exec */
	bool is_released;
	int64_t released_ns; /* by the target's clock; -1 if unknown */
};

/* mask is the set of blocked signals that the command is to have. */
int target_command_hold(struct target_command *command, const struct target_job *job, const sigset_t *mask,
			struct diag *diag);
int target_command_release(struct target_command *command, struct diag *diag);

/* Does not block. */
bool target_command_has_ended(struct target_command *command);

/* For a command that has ended by itself: fills in its status and times. */
int target_command_collect(struct target_command *command, struct target_outcome *outcome, struct diag *diag);

/* Has the target's shell leave alone what an ended command has left running. */
int target_command_disown(struct target_command *command, struct diag *diag);

/* Ends it with all that it started: SIGTERM, a moment's grace, SIGKILL. */
int target_command_end(struct target_command *command, struct diag *diag);

/* Kills our child, if it is still there. */
void target_command_free(struct target_command *command);
