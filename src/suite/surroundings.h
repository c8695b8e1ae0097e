/* surroundings.h: finds the conditions that a whole suite shares, and that no test's own process can see: the
 * compilers, and the variables that builds and commands read. Nothing outside this room includes it. */
#pragma once

#include "util/keyset.h"

/* Fill in the first two fields of a zeroed one. */
struct surroundings {
	const char *const *variables; /* that builds and tests start from */

	/* The checkout's path. Compilers are asked there, as a file may choose among them. */
	const char *root;

	struct keyset compilers;        /* the programs that were found */
	ARRAY(struct compiler *) asked; /* one for each of those */
	struct arena arena;
};

/* Starts to ask for the version of each compiler that a shell line names. If it names none, but may well run
 * one, as make or a script does, the default compilers are asked. line may be NULL. */
void surroundings_find_compilers(struct surroundings *surroundings, const char *line);

/* These add entries, as conditions_add() makes them. The first waits for the compilers' answers. */
void surroundings_add_compilers(struct surroundings *surroundings, string_list *entries);
void surroundings_add_build_variables(struct surroundings *surroundings, string_list *entries);

/* One for each variable that a shell line, which may be NULL, takes from outside. own holds those that
 * perfward.ini sets, and may be NULL. */
void surroundings_add_mentioned(struct surroundings *surroundings, const char *line, const char *const *own,
				string_list *entries);

void surroundings_free(struct surroundings *surroundings);
