/* reports.c: JSON reports, as comment reads them from a fork's job. Whatever is read can be written as a
 * comment that fits, and as JSON that reads the same again. */
#include <string.h>

#include "judge/judging.h"
#include "report/markdown.h"
#include "report/read.h"
#include "report/report.h"
#include "target.h"
#include "util/text.h"

static void write_as(const char *format, const struct judgement *judgement, struct draft *draft)
{
	struct diag diag;
	REQUIRE(report_write(format, draft_begin(draft), judgement, NULL, &diag) == 0);
	draft_end(draft);
}

static void require_round_trip(struct judgement *judgement)
{
	AUTO_DRAFT struct draft json = { 0 }, markdown = { 0 };
	AUTO_JUDGEMENT struct judgement again = { 0 };
	struct diag diag;

	if (judgement->results.count > 0)
		judgement_advise_allowance(judgement, true, false);
	write_as("markdown", judgement, &markdown);
	REQUIRE(markdown.size <= MARKDOWN_COMMENT_BYTES && text_is_utf8(markdown.text));

	write_as("json", judgement, &json);
	REQUIRE(report_read(&(struct report_source){ INPUT_NAME, json.text, json.size }, &again, &diag) == 0);
	REQUIRE(again.pass == judgement->pass && again.results.count == judgement->results.count);
	for (size_t i = 0; i < again.results.count; i++)
		REQUIRE(series_compare(&again.results.items[i], &judgement->results.items[i]) == 0);
}

int try_reports(const struct trial *trial, struct diag *diag)
{
	struct report_source source = { INPUT_NAME, trial->bytes, trial->size };

	for (int more = 1; more;) {
		AUTO_JUDGEMENT struct judgement judgement = { 0 };
		TRY(more = target_located(report_read(&source, &judgement, diag), diag));
		ARRAY_FOREACH(result, &judgement.results) {
			REQUIRE(result->pass || !judgement.pass);
			fprintf(trial->found, "%s %s %d %a\n", result->series.test, result->series.metric,
				result->verdict, (double)result->actual);
		}
		if (trial->round_trips)
			require_round_trip(&judgement);
	}
	return 0;
}
