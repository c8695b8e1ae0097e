/* remote.h: the repeats of a run on a target, in place of repeat.h's on this machine. */
#pragma once

#include "run/repeat.h"

/* Whether the options ask for a target, or for perf as root. */
bool remote_is_wanted(const struct run_options *options);

/* Refuses the options that cannot work there, connects, and fills job->remote and job->argv. */
int remote_open(struct job *job, const char *const *command, struct diag *diag);
void remote_close(struct remote *remote);

/* As repeat_measure(), but an error can also mean that the connection was lost while the command ran. */
int remote_measure(struct job *job, struct repeat *ret, struct diag *diag);

/* The target's CPU, kernel and perf. */
void remote_describe(const struct remote *remote, struct machine *machine, struct arena *arena);
