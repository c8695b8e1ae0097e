/* variables.h: a process's environment as a value: a list of NAME=VALUE strings, which it borrows. perfward
 * builds one for each program that it starts, and never changes its own. */
#pragma once

#include "util/array.h"

/* Fills an empty list with a copy of a NULL-terminated vector or, if that is NULL, of our own variables. The
 * list's items are NULL-terminated even when it stays empty. */
void variables_copy(string_list *ret, const char *const *from);

/* The variable's value, or NULL if it is not set. A vector that is NULL stands for our own variables. */
const char *variables_get(const char *const *variables, const char *name);

/* Makes each change of a NULL-terminated vector, which may be NULL: "NAME=VALUE" sets, and "NAME" unsets. */
void variables_change(string_list *variables, const char *const *changes);
