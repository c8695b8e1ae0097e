/* chronicle.h: writing a chronicle for people and for machines. Errors of writing stay in the stream. */
#pragma once

#include "model/chronicle.h"
#include "util/json.h"

/* A plot for each series of a single test, and sparklines for more. */
int log_write_text(FILE *out, const struct chronicle *chronicle, struct diag *diag);
int log_write_json(FILE *out, const struct chronicle *chronicle, struct diag *diag);

/* The steps of all series, by commit. */
int changes_write_text(FILE *out, const struct chronicle *chronicle, struct diag *diag);
int changes_write_json(FILE *out, const struct chronicle *chronicle, struct diag *diag);

/* The failures and the suggestions. All of the text is valid in perfward.ini. */
int replay_write_text(FILE *out, const struct chronicle *chronicle, struct diag *diag);
int replay_write_json(FILE *out, const struct chronicle *chronicle, struct diag *diag);

/* One self-contained HTML page. The chronicle has its bands, and may be empty. */
int page_write(FILE *out, const struct judgement *judgement, const struct chronicle *chronicle,
	       struct diag *diag);

/* What these writers share. */

struct placed_step {
	const struct trace *trace;
	const struct step *step;
};
typedef ARRAY(struct placed_step) placed_steps;

/* Fills an empty list: oldest commit first, and within one the largest step. */
void chronicle_list_steps(const struct chronicle *chronicle, placed_steps *ret);

/* "1a2b3c4d5e", or a label made safe for a terminal. Returns buffer. */
enum {
	COMMIT_TEXT_MAX = 64
};
char *chronicle_short_commit(char buffer[COMMIT_TEXT_MAX], const struct chronicle *chronicle, size_t at);

/* "40 measured commits, 1a2b3c4d5e to 9f8e7d6c5b", and what lies beyond either end. One line, unended. */
void chronicle_write_span(FILE *out, const struct chronicle *chronicle);

json_t *chronicle_json_commits(const struct chronicle *chronicle);
json_t *chronicle_json_series(const struct series *series, const char *unit);
