/* replay.c: the text of replay. All but the suggestions is comments, so the whole can be pasted. */
#include "report/chronicle.h"
#include "report/wording.h"
#include "util/text.h"

enum {
	MOST_PER_COMMIT = 10
};

static size_t count_failed_commits(const struct chronicle *chronicle)
{
	size_t count = 0;
	ARRAY_FOREACH(failure, &chronicle->failures)
		count += failure == chronicle->failures.items || failure->at != failure[-1].at;
	return count;
}

static void write_summary(FILE *out, const struct chronicle *chronicle)
{
	fprintf(out, "# Replayed %s series over ", HUMAN_COUNT(chronicle->traces.count));
	chronicle_write_span(out, chronicle);
	fputs(".\n", out);

	size_t failed = count_failed_commits(chronicle);
	if (failed > 0)
		fprintf(out, "# %s commit%s would have failed.\n", HUMAN_COUNT(failed), text_plural(failed));
	else if (chronicle->n_compared == 0)
		fputs("# Nothing was compared: no value has a baseline.\n", out);
	else if (chronicle->n_gated == 0)
		fputs("# No commit could have failed: every window is 'always'. Try --window.\n", out);
	else
		fputs("# No commit would have failed.\n", out);
	if (chronicle->n_allowed > 0)
		fprintf(out, "# Allowances let %s change%s pass.\n", HUMAN_COUNT(chronicle->n_allowed),
			text_plural(chronicle->n_allowed));
	if (chronicle->idle_window) {
		fputs("# The window '", out);
		text_write_safe(out, chronicle->idle_window);
		fputs("' matched no metric, so it was not replayed.\n", out);
	}
	if (chronicle->drift_left_out)
		fputs("# The drift budget is not replayed.\n", out);
}

static void write_failure(FILE *out, const struct result *result)
{
	char change[HUMAN_TEXT_MAX];
	AUTO_WORDING struct wording wording = { 0 };
	const char *name = wording_name(&wording, result);
	fputs("#     ", out);
	text_write_safe(out, name);
	fprintf(out, " %s, window ", wording_change(change, result));
	text_write_safe(out, result->window);
	fputc('\n', out);
}

int replay_write_text(FILE *out, const struct chronicle *chronicle, struct diag *diag)
{
	(void)diag;
	const struct failure *failures = chronicle->failures.items;
	write_summary(out, chronicle);

	for (size_t i = 0; i < chronicle->failures.count;) {
		char commit[COMMIT_TEXT_MAX];
		size_t at = failures[i].at, count = 0;
		fprintf(out, "#\n# %s  ", chronicle_short_commit(commit, chronicle, at));
		text_write_safe(out, chronicle->commits.items[at].subject);
		fputc('\n', out);
		for (; i < chronicle->failures.count && failures[i].at == at; i++)
			if (++count <= MOST_PER_COMMIT)
				write_failure(out, &failures[i].result);
		if (count > MOST_PER_COMMIT)
			fprintf(out, "#     and %s more, which --format json lists\n",
				HUMAN_COUNT(count - MOST_PER_COMMIT));
	}
	if (*chronicle->config)
		fprintf(out, "\n# The tightest windows that stay quiet, for the end of perfward.ini:\n\n%s",
			chronicle->config);
	return 0;
}
