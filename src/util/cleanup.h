/* cleanup.h: releases a resource when its variable leaves scope, so that a function can return early without
 * leaking. Always initialise such a variable where it is declared. */
#pragma once

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* function receives the variable's address. */
#define AUTO(function) __attribute__((cleanup(function)))

/* Defines FUNCTIONp(), which calls function on a pointer that is not NULL: AUTO(store_closep). */
#define DEFINE_CLEANUP(type, function)                                                          \
	static inline void function##p(type *variable) /* NOLINT(bugprone-macro-parentheses) */ \
	{                                                                                       \
		if (*variable)                                                                  \
			function(*variable);                                                    \
	}

static inline void freep(void *variable)
{
	free(*(void **)variable);
}

/* Closes *fd if it is open, and marks it closed. */
static inline void closep(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

DEFINE_CLEANUP(FILE *, fclose)
DEFINE_CLEANUP(DIR *, closedir)

#define AUTO_FREE AUTO(freep)
#define AUTO_CLOSE AUTO(closep)
#define AUTO_CLOSEDIR AUTO(closedirp)
#define AUTO_FCLOSE AUTO(fclosep) /* for reading: close a written file with file_close() */

/* Hands a pointer on, leaving NULL behind. */
#define TAKE(variable)                              \
	({                                          \
		typeof(variable) taken_ = variable; \
		(variable) = NULL;                  \
		taken_;                             \
	})

static inline int take_fd(int *fd)
{
	int taken = *fd;
	*fd = -1;
	return taken;
}
