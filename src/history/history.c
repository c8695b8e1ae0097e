/* history.c: look-ups in a history. Its series are sorted by name, and the steps of each by commit. */
#include "history/history.h"

size_t history_place(const struct history *history, size_t at)
{
	return history->commits.items->depth - history->commits.items[at].depth;
}

double step_fraction(const struct history_step *step)
{
	return change_fraction(step->before, step->after);
}

const struct measured_commit *history_step_start(const struct history *history,
						 const struct history_step *step)
{
	return &history->line.items[history_place(history, step->at) - step->span];
}

const struct history_step *history_step_at(const struct history_series *series, size_t at)
{
	for (size_t i = 0; i < series->n_steps && series->steps[i].at <= at; i++)
		if (series->steps[i].at == at)
			return &series->steps[i];
	return NULL;
}

struct history_series *history_find(const struct history *history, const struct series *name)
{
	return ARRAY_FIND(&history->series, name, series_compare);
}

void history_free(struct history *history)
{
	array_free(&history->commits);
	array_free(&history->line);
	array_free(&history->series);
	array_free(&history->failures);
	arena_free(&history->arena);
}
