/* diag.c: fills and prints a diag. Nothing here allocates, so it also serves when memory has run out. */
#include "util/diag.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "util/stage.h"
#include "util/text.h"

__attribute__((format(printf, 3, 0))) static void fill(struct diag *diag, const char *hint,
						       const char *format, va_list arguments)
{
	/* By way of a copy, since an argument may be the old cause or hint. */
	struct diag filled;
	vsnprintf(filled.cause, sizeof(filled.cause), format, arguments);
	snprintf(filled.hint, sizeof(filled.hint), "%s", hint ? hint : "");
	*diag = filled;
}

void diag_set(struct diag *diag, const char *hint, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	fill(diag, hint, format, arguments);
	va_end(arguments);
}

void diag_set_errno(struct diag *diag, const char *hint, const char *format, ...)
{
	int error = errno;
	va_list arguments;
	va_start(arguments, format);
	fill(diag, hint, format, arguments);
	va_end(arguments);
	diag_set(diag, diag->hint, "%s: %s", diag->cause, strerror(error));
	errno = error;
}

void diag_prefix(struct diag *diag, const char *format, ...)
{
	struct diag place;
	va_list arguments;
	va_start(arguments, format);
	fill(&place, NULL, format, arguments);
	va_end(arguments);
	diag_set(diag, diag->hint, "%s: %s", place.cause, diag->cause);
}

void diag_hint(struct diag *diag, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(diag->hint, sizeof(diag->hint), format, arguments);
	va_end(arguments);
}

void diag_print(const struct diag *diag)
{
	char cause[sizeof(diag->cause) * TEXT_ESCAPE_GROWTH];
	char hint[sizeof(diag->hint) * TEXT_ESCAPE_GROWTH];
	text_escape(cause, sizeof(cause), diag->cause);
	text_escape(hint, sizeof(hint), diag->hint);
	fflush(stdout);
	stage_hide();
	/* One write, so that the messages of parallel runs do not interleave. */
	if (*hint)
		fprintf(stderr, "perfward: %s\nhint: %s\n", cause, hint);
	else
		fprintf(stderr, "perfward: %s\n", cause);
}

void diag_warn(const char *hint, const char *format, ...)
{
	struct diag warning;
	va_list arguments;
	va_start(arguments, format);
	fill(&warning, hint, format, arguments);
	va_end(arguments);
	diag_print(&warning);
}
