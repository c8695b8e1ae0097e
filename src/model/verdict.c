/* verdict.c: the names of the verdicts, the arithmetic of a change, and the copying of notices into a
 * judgement's own memory. */
#include "model/verdict.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

const char *verdict_name(enum verdict verdict)
{
	static const char *const names[VERDICT_COUNT] = {
		[VERDICT_UNCHANGED] = "unchanged", [VERDICT_INCREASE] = "increase",
		[VERDICT_DECREASE] = "decrease",   [VERDICT_NEW] = "new",
		[VERDICT_MISSING] = "missing",     [VERDICT_UNMEASURED] = "unmeasured",
		[VERDICT_DRIFT] = "drift",
	};
	return names[verdict];
}

bool verdict_can_be_allowed(enum verdict verdict)
{
	return verdict == VERDICT_INCREASE || verdict == VERDICT_DECREASE || verdict == VERDICT_DRIFT;
}

bool result_is_outside_window(const struct result *result)
{
	return result->verdict == VERDICT_INCREASE || result->verdict == VERDICT_DECREASE;
}

double change_fraction(quantity before, quantity after)
{
	return after == before ? 0 : (double)((after - before) / fabsl(before));
}

double result_deviation(const struct result *result)
{
	return change_fraction(result->expected, result->actual);
}

void result_keep(struct result *result, struct arena *arena)
{
	const char **strings[] = { &result->unit,       &result->counter,
				   &result->window,     &result->baseline_commit,
				   &result->allowed_by, &result->why };
	series_keep(&result->series, arena);
	for (size_t i = 0; i < LENGTH(strings); i++)
		arena_keep(arena, strings[i]);
}

static __attribute__((format(printf, 3, 0))) void
add_notice(struct judgement *judgement, struct notice notice, const char *format, va_list arguments)
{
	char text[NOTICE_MAX_BYTES];
	vsnprintf(text, sizeof(text), format, arguments);
	notice.text = arena_strdup(&judgement->arena, text);
	arena_keep(&judgement->arena, &notice.hint);
	ARRAY_PUSH(&judgement->notices, notice);
}

void judgement_remark(struct judgement *judgement, const char *kind, const char *hint, const char *format,
		      ...)
{
	va_list arguments;
	va_start(arguments, format);
	add_notice(judgement, (struct notice){ .kind = kind, .hint = hint }, format, arguments);
	va_end(arguments);
}

void judgement_warn(struct judgement *judgement, const char *kind, const char *hint, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	add_notice(judgement, (struct notice){ .kind = kind, .hint = hint, .warning = true }, format,
		   arguments);
	va_end(arguments);
}

void judgement_free(struct judgement *judgement)
{
	array_free(&judgement->results);
	array_free(&judgement->notices);
	arena_free(&judgement->arena);
	*judgement = (struct judgement){ 0 };
}
