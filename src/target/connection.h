/* connection.h: the inside of an open target, for this room alone: the link that reaches the machine, our end
 * of the connection, and the scripts that run at the other end. */
#pragma once

#include <stdint.h>

#include "target/target.h"

enum {
	TARGET_TOKEN_LENGTH = 16,
	EXIT_SIGNAL_BASE = 128, /* a shell gives this plus N as the status after signal N */
};

/* How to start a shell on the target. */
struct link {
	const char *name; /* for messages */
	string_list argv; /* followed by one word, a shell line, this runs the line on the target */
	const struct link_kind *kind;
	int timeout_s;
};

struct link_kind {
	const char *scheme;
	const char *temporary_dir; /* where TMPDIR is not set */
	const char *root_shell;    /* the words that start a shell of root's, which reads its stdin */
	const char *rights_hint;   /* for when the kernel refuses to count */
	const char *hint;          /* for when the shell does not start */
	bool is_local;

	/* Fills target->link.argv. address is what follows the scheme. */
	int (*prepare)(struct target *target, const char *address, struct diag *diag);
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

/* Fills target->link from target->options, and starts nothing. */
int link_parse(struct target *target, struct diag *diag);

/* What the login's sh reads first. Its $1 to $4 are the place and the name of the private folder, the token,
 * and root_shell if that is wanted. It answers with that name and the folder's path, and starts a shell. */
extern const char target_script_login[];

/* What that shell reads, with the folder and the token as $1 and $2. It serves our requests, and its
 * functions can be given to target_execute() like any program. */
extern const char target_script_server[];

/* Runs a user's command, "$@". It is read from a file in the folder, over a connection of its own. */
extern const char target_script_command[];

/* Ends the connection, and waits until the target has cleaned up. */
void target_hang_up(struct target *target);

/* Says that a connection broke, with the last words of the link's program. Returns -ECONNRESET. */
int target_lost(struct target *target, struct diag *diag);

/* Waits for a child of ours, and kills it, with its group if it leads one, once patience_ms have passed. */
void target_reap(pid_t pid, int64_t patience_ms);
