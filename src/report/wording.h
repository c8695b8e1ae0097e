/* wording.h: the sentences and phrases that all reports share, so that they agree. They come as plain text,
 * for each format to escape in its own way. */
#pragma once

#include "display/human.h"
#include "report/digest.h"

/* Lines being put together. Start from a zeroed one. */
struct wording {
	string_list lines;
	struct arena arena;
};

void wording_free(struct wording *wording);
#define AUTO_WORDING __attribute__((cleanup(wording_free)))

/* "parse: runtime/instructions:u", with the way and env unless they are the usual ones. */
const char *wording_name(struct wording *wording, const struct result *result);

/* The same without the metric; and the metric alone, without the phase if that is the run's. */
const char *wording_test(struct wording *wording, const struct result *result);
const char *wording_metric(const struct result *result);

/* "-0.3% to +0.5%, 8 pairs"; empty unless the result is a paired one. Returns buffer. */
char *wording_interval(char buffer[HUMAN_TEXT_MAX], const struct result *result);

/* "increased by 20.00%", "is 12.4% slower (11.1% to 13.6%, 14 pairs)", "is unmeasured"… Returns buffer. */
char *wording_change(char buffer[HUMAN_TEXT_MAX], const struct result *result);

/* The same in a word or two: "+20.00%", "unmeasured"… Returns buffer. */
char *wording_move(char buffer[HUMAN_TEXT_MAX], const struct result *result);

/* "write: 128 to 8,192". */
const char *wording_call(struct wording *wording, const struct grown_call *call);

/* For a table: "increase", "increase, allowed", "not gated"… Returns buffer. */
char *wording_verdict(char buffer[HUMAN_TEXT_MAX], const struct result *result);
enum tone wording_tone(const struct result *result);

/* Each adds lines: Expected to Deviation, aligned; the window, baseline and counter; and whatever else there
 * is to say but for the causes, which is often nothing. */
void wording_add_figures(struct wording *wording, const struct result *result);
void wording_add_basis(struct wording *wording, const struct result *result);
void wording_add_remarks(struct wording *wording, const struct result *result);

/* The figures, any interval and the basis. */
void wording_add_details(struct wording *wording, const struct result *result);

/* Only those remarks that say why the series has its verdict. */
void wording_add_reasons(struct wording *wording, const struct result *result);

/* "2 of 40 series failed". It holds no text of the user's. Returns buffer. */
char *wording_outcome(char buffer[HUMAN_TEXT_MAX], const struct digest *digest);

/* "2 increased, 37 unchanged, 1 new"; the same holds. Returns buffer. */
enum {
	WORDING_TOTALS_MAX = 512
};
char *wording_totals(char buffer[WORDING_TOTALS_MAX], const struct digest *digest);

/* "Checked 1a2b3c4d5e against 9f8e7d6c5b, env local, counter perf." */
const char *wording_sides(struct wording *wording, const struct digest *digest);

/* "The base is 9f8e7d6c5b, the merge base with main." NULL if the judgement does not rest on a base. */
const char *wording_base(struct wording *wording, const struct digest *digest);

/* The command that explains the worst failure; NULL if there is none, or if the report has the causes. */
const char *wording_explain_command(const struct digest *digest);

#define WORDING_ALLOWANCE "If the change is intended, put this in the commit message"
#define WORDING_EXPLAIN "To find the functions behind it"
