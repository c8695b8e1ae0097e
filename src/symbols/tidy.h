/* tidy.h: frees the names of functions and of libraries from the versions, hashes and compilers' endings that
 * differ from one build to the next. The names that symbols_resolve() gives are tidy already. */
#pragma once

/* Shortens a function's name in place, and returns it. A profiler's word for "no name" becomes "". */
char *symbols_tidy_name(char *name);

/* The name of a program or library without its folder, version or hash, cut out of path in place. */
char *symbols_tidy_object(char *path);
