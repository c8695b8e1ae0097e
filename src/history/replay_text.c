/* replay_text.c: writes the text of replay. All but the suggested rules is comments, so the whole of it can
 * be pasted into perfward.ini. */
#include "history/views.h"
#include "report/wording.h"
#include "util/text.h"

enum {
	MOST_PER_COMMIT = 10
};

static size_t count_failed_commits(const struct history *history)
{
	size_t count = 0;
	ARRAY_FOREACH(failure, &history->failures)
		count += failure == history->failures.items || failure->at != failure[-1].at;
	return count;
}

static void write_summary(FILE *out, const struct history *history)
{
	fprintf(out, "# Replayed %s series over ", HUMAN_COUNT(history->series.count));
	history_write_span(out, history);
	fputs(".\n", out);

	size_t failed = count_failed_commits(history);
	if (failed > 0)
		fprintf(out, "# %s commit%s would have failed.\n", HUMAN_COUNT(failed), text_plural(failed));
	else if (history->n_compared == 0)
		fputs("# Nothing was compared: no value has a baseline.\n", out);
	else if (history->n_gated == 0)
		fputs("# No commit could have failed: every window is 'always'. Try --window.\n", out);
	else
		fputs("# No commit would have failed.\n", out);
	if (history->n_allowed > 0)
		fprintf(out, "# Allowances let %s change%s pass.\n", HUMAN_COUNT(history->n_allowed),
			text_plural(history->n_allowed));
	if (history->unmatched_window) {
		fputs("# The window '", out);
		text_write_safe(out, history->unmatched_window);
		fputs("' matched no metric, so it was not replayed.\n", out);
	}
}

static void write_failure(FILE *out, const struct replayed_failure *failure)
{
	const struct result *result = &failure->result;
	char change[HUMAN_TEXT_MAX];
	AUTO_WORDING struct wording wording = { 0 };
	const char *name = wording_name(&wording, result);
	fputs("#     ", out);
	text_write_safe(out, name);
	fprintf(out, " %s, window ", wording_change(change, result));
	text_write_safe(out, result->window);
	if (failure->span > 1)
		fprintf(out, ", over the last %s commits", HUMAN_COUNT(failure->span));
	fputc('\n', out);
}

void replay_write_text(FILE *out, const struct history *history)
{
	const struct replayed_failure *failures = history->failures.items;
	write_summary(out, history);

	for (size_t i = 0; i < history->failures.count;) {
		char commit[COMMIT_TEXT_MAX];
		size_t at = failures[i].at, count = 0;
		fprintf(out, "#\n# %s  ", history_short_commit(commit, &history->commits.items[at]));
		text_write_safe(out, history->commits.items[at].subject);
		fputc('\n', out);
		for (; i < history->failures.count && failures[i].at == at; i++)
			if (++count <= MOST_PER_COMMIT)
				write_failure(out, &failures[i]);
		if (count > MOST_PER_COMMIT)
			fprintf(out, "#     and %s more, which --format json lists\n",
				HUMAN_COUNT(count - MOST_PER_COMMIT));
	}
	if (*history->config)
		fprintf(out, "\n# The tightest windows that stay quiet, for the end of perfward.ini:\n\n%s",
			history->config);
}
