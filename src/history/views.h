/* views.h: writes a history for people and for programs: as log, as replay and as the HTML page show it.
 * Errors of writing stay in the stream, for whoever closes it. */
#pragma once

#include "history/history.h"
#include "history/links.h"
#include "util/json.h"

/* A plot for each series of a single test, and sparklines for more. */
void log_write_text(FILE *out, const struct history *history);
void log_write_json(FILE *out, const struct history *history);

/* The steps of all series, by commit. */
void changes_write_text(FILE *out, const struct history *history);
void changes_write_json(FILE *out, const struct history *history);

/* The failures and the suggestions. All of the text is valid in perfward.ini. */
void replay_write_text(FILE *out, const struct history *history);
void replay_write_json(FILE *out, const struct history *history);

/* One self-contained HTML page. The history has its bounds, and may be empty. */
void page_write(FILE *out, const struct judgement *judgement, const struct history *history,
		const struct links *links);

/* What these writers share. */

struct placed_step {
	const struct history_series *series;
	const struct history_step *step;
};
typedef ARRAY(struct placed_step) placed_steps;

/* Fills an empty list: oldest commit first, and within one by span, and then the largest step first. */
void history_list_steps(const struct history *history, placed_steps *ret);

/* "1a2b3c4d5e", or a label made safe for a terminal. Returns buffer. */
enum {
	COMMIT_TEXT_MAX = 64
};
char *history_short_commit(char buffer[COMMIT_TEXT_MAX], const struct measured_commit *commit);

/* "40 measured commits, 1a2b3c4d5e to 9f8e7d6c5b", and what lies beyond either end. One line, unended. */
void history_write_span(FILE *out, const struct history *history);

json_t *history_json_commits(const commit_list *commits);
json_t *history_json_series(const struct series *series, const char *unit);
