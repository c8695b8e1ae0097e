/* links.h: where a project's commits and files can be read on the web, as the address of its remote suggests
 * or as the user says. Nothing here uses the network. */
#pragma once

#include "git/git.h"

/* Patterns of addresses, each of which starts with http:// or https:// and holds no credentials. A pattern
 * that is not known is NULL, so a zeroed one gives no links. */
struct links {
	const char *commit; /* has {commit} */
	const char *range;  /* has {since} and {commit} */
	const char *line;   /* has {commit}, {file} and {line} */
};

/* given is the project's page, a pattern that has {commit}, or "none". If it is NULL, the forge is that of
 * origin, or else that of the branch's own remote. git may be NULL. */
int links_find(const struct git *git, const char *given, struct arena *arena, struct links *ret,
	       struct diag *diag);
