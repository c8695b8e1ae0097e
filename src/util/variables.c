/* variables.c: lists of variables. A variable that is set anew moves to the end of the list, so the order
 * that a test sees depends only on the changes that were made. */
#include "util/variables.h"

#include <string.h>
#include <unistd.h>

/* Whether the variable has the name that text starts with, which ends at any '='. */
static bool has_name(const char *variable, const char *text)
{
	size_t length = strcspn(text, "=");
	return strncmp(variable, text, length) == 0 && variable[length] == '=';
}

void variables_copy(string_list *ret, const char *const *from)
{
	ARRAY_RESERVE(ret, 1);
	ret->items[0] = NULL;
	string_list_extend(ret, from ?: (const char *const *)environ);
}

const char *variables_get(const char *const *variables, const char *name)
{
	for (variables = variables ?: (const char *const *)environ; *variables; variables++)
		if (has_name(*variables, name))
			return *variables + strlen(name) + 1;
	return NULL;
}

void variables_change(string_list *variables, const char *const *changes)
{
	for (; changes && *changes; changes++) {
		size_t kept = 0;
		ARRAY_FOREACH(variable, variables)
			if (!has_name(*variable, *changes))
				variables->items[kept++] = *variable;
		variables->items[variables->count = kept] = NULL;
		if (strchr(*changes, '='))
			string_list_add(variables, *changes);
	}
}
