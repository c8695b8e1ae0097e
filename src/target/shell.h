/* shell.h: the inside of a target, for the target_*.c files alone. */
#pragma once

#include <stdint.h>

#include "target/link.h"

enum {
	TARGET_TOKEN_LENGTH = 16
};

struct target {
	const struct target_options *options;
	struct link link;
	pid_t pid;      /* of our end of the link; 0 once it has been waited for */
	int socket;     /* its stdin and stdout */
	int log_fd;     /* its stderr */
	FILE *requests; /* writes to socket through the buffer below, and so never allocates */
	char requests_buffer[BUFSIZ];
	char token[TARGET_TOKEN_LENGTH + 1]; /* ends every answer; random, so that no data imitates it */
	const char *dir;
	struct arena arena;
};

/* Read by the login's sh. Needs $1 to $4: the folder, the token, the words that become root, and the keeper.
 */
extern const char target_script_login[];

/* Serves requests. Its functions can be given to target_execute() like any program. */
extern const char target_script_keeper[];

/* Runs a user's command, "$@", over a connection of its own, from a file in the folder. */
extern const char target_script_command[];

/* Ends the connection, and waits until the target has cleaned up. */
void target_hang_up(struct target *target);

/* Says that a connection broke, with the last words of the link's program. Returns -ECONNRESET. */
int target_lost(struct target *target, struct diag *diag);

/* Waits for a child of ours, and kills it, with its group if it leads one, once patience_ms have passed. */
void target_reap(pid_t pid, int64_t patience_ms);
