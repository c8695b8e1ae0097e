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
		[VERDICT_DRIFT] = "drift",         [VERDICT_INCONCLUSIVE] = "inconclusive",
	};
	return names[verdict];
}

bool result_can_be_allowed(const struct result *result)
{
	return result_is_outside_window(result) || result->verdict == VERDICT_DRIFT ||
	       result->counter_changed;
}

bool result_may_be_luck(const struct result *result)
{
	return result_is_outside_window(result) && result->unsteady && !result->unsteady->is_outweighed;
}

bool result_rests_on_company(const struct result *result)
{
	return result->company && result->company_doubt != COMPANY_REMATCHED;
}

bool result_is_outside_window(const struct result *result)
{
	return result->verdict == VERDICT_INCREASE || result->verdict == VERDICT_DECREASE;
}

bool result_is_better(const struct result *result)
{
	return result->improved ||
	       result->verdict == (result->higher_is_better ? VERDICT_INCREASE : VERDICT_DECREASE);
}

double change_fraction(quantity before, quantity after)
{
	return after == before ? 0 : (double)((after - before) / fabsl(before));
}

double result_deviation(const struct result *result)
{
	return change_fraction(result->expected, result->actual);
}

bool result_needs_timing(const struct result *result)
{
	return result->paired.pairs > 0 && !(result->paired.instructions > result_deviation(result) / 2);
}

double result_change(const struct result *result)
{
	return result->drift ? result->drift->fraction : result_deviation(result);
}

void result_keep(struct result *result, struct arena *arena)
{
	const char **strings[] = { &result->unit,        &result->counter,
				   &result->window,      &result->baseline_commit,
				   &result->allowed_by,  &result->why,
				   &result->former_name, &result->baseline_lender,
				   &result->owner,       &result->company };
	series_keep(&result->series, arena);
	for (size_t i = 0; i < LENGTH(strings); i++)
		arena_keep(arena, strings[i]);
}

void judgement_notice(struct judgement *judgement, bool warning, const char *kind, const char *hint,
		      const char *format, ...)
{
	char text[NOTICE_MAX_BYTES];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);

	struct notice notice = { kind, arena_strdup(&judgement->arena, text), hint, warning };
	arena_keep(&judgement->arena, &notice.hint);
	ARRAY_PUSH(&judgement->notices, notice);
}

void judgement_free(struct judgement *judgement)
{
	array_free(&judgement->results);
	array_free(&judgement->notices);
	arena_free(&judgement->arena);
	*judgement = (struct judgement){ 0 };
}
