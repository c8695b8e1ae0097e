/* link.h: the ways to start a shell on a target. To add one, write its function and list it. */
#pragma once

#include "target/target.h"
#include "util/arena.h"

enum {
	LINK_TIMEOUT_DEFAULT_S = 60
};

struct link {
	const char *name; /* for messages */
	string_list argv; /* followed by one word, a shell line, this runs the line on the target */
	const struct link_kind *kind;
	int timeout_s;
};

struct link_kind {
	const char *scheme;
	const char *temporary_dir; /* where TMPDIR is not set */
	const char *become_root;   /* words to put before a command */
	const char *hint;          /* for when the shell does not start */
	bool remote;

	/* address is what follows the scheme. Fills link->argv, with strings from arena. */
	int (*prepare)(const char *address, const struct target_options *options, struct arena *arena,
		       struct link *link, struct diag *diag);
};

/* Fills a zeroed link, whose argv the caller frees whatever the result. Starts nothing. */
int link_parse(const struct target_options *options, struct arena *arena, struct link *ret,
	       struct diag *diag);
