/* junit.c: writes the JUnit report, with one test case for each series, in the form that both Jenkins and
 * GitLab read. */
#include "display/escape.h"
#include "report/paragraph.h"
#include "report/report.h"
#include "util/cleanup.h"
#include "util/keyset.h"
#include "util/text.h"

#define SUITE "perfward"

/* GitLab drops a case whose name it has seen, and different series can be spelled alike. */
struct case_names {
	struct keyset taken;
	struct text_buffer spelling;
};

static void names_free(struct case_names *names)
{
	keyset_free(&names->taken);
	text_buffer_free(&names->spelling);
}

static void write_unique(FILE *out, struct case_names *names, const char *name)
{
	struct text_buffer *spelling = &names->spelling;
	spelling->size = 0;
	xml_write_text(spelling->stream, name);
	while (!keyset_add(&names->taken, text_buffer_flush(spelling), NULL))
		fprintf(spelling->stream, " #%zu", names->taken.keys.count + 1);
	fputs(spelling->bytes, out);
}

/* It passes without having been compared. */
static bool is_skipped(const struct result *result)
{
	return result->pass && !digest_is_compared(result);
}

static void write_line(FILE *out, const char *label, const char *text)
{
	fputs(label, out);
	xml_write_text(out, text);
	fputc('\n', out);
}

static void write_outcome(FILE *out, struct wording *wording, const struct result *result)
{
	char buffer[HUMAN_TEXT_MAX];
	const char *change = wording_change(buffer, result);
	const char *element = !result->pass ? "failure" : is_skipped(result) ? "skipped" : "system-out";

	fprintf(out, "      <%s", element);
	if (!result->pass)
		fprintf(out, " type=\"%s\"", verdict_name(result->verdict));
	if (!result->pass || is_skipped(result)) {
		fputs(" message=\"", out);
		xml_write_text(out, result->series.metric);
		fprintf(out, " %s\"", change);
	}
	fputc('>', out);
	if (!result->pass) /* GitLab does not show the message */
		fprintf(out, "The series %s.\n", change);

	if (!is_skipped(result))
		wording_add_details(wording, result);
	paragraph_add_causes(wording, &pen_plain, result, true);
	wording_add_remarks(wording, result);
	ARRAY_FOREACH(line, &wording->lines)
		write_line(out, "", *line);
	fprintf(out, "</%s>\n", element);
}

static void write_case(FILE *out, struct case_names *names, const struct result *result, bool verbose)
{
	AUTO_WORDING struct wording wording = { 0 };
	const char *name = wording_name(&wording, result);
	const struct cause *place = result->pass ? NULL : blame_placed(result);

	fputs("    <testcase classname=\"" SUITE ".", out);
	xml_write_text(out, result->series.test);
	fputs("\" name=\"", out);
	write_unique(out, names, name);
	if (place) {
		fputs("\" file=\"", out);
		xml_write_text(out, place->file);
	}
	if (place && place->line)
		fprintf(out, "\" line=\"%d", place->line);
	if (result->pass && result->verdict == VERDICT_UNCHANGED && !result->flaky && !result->unsteady &&
	    result->paired.pairs == 0 && !verbose) {
		fputs("\" time=\"0\"/>\n", out);
		return;
	}
	fputs("\" time=\"0\">\n", out);
	write_outcome(out, &wording, result);
	fputs("    </testcase>\n", out);
}

static void write_notices(FILE *out, const struct digest *digest)
{
	ARRAY_FOREACH(notice, &digest->notices) {
		write_line(out, (*notice)->warning ? "warning: " : "note: ", (*notice)->text);
		if ((*notice)->hint)
			write_line(out, "hint: ", (*notice)->hint);
	}
}

/* Without a failing case, a CI service would show the suite as green. */
static void write_error_case(FILE *out, const struct digest *digest)
{
	char outcome[HUMAN_TEXT_MAX];

	fputs("    <testcase classname=\"" SUITE "\" name=\"check\" time=\"0\">\n", out);
	fprintf(out, "      <error type=\"no-verdict\" message=\"%s\">", wording_outcome(outcome, digest));
	write_notices(out, digest);
	fputs("</error>\n    </testcase>\n", out);
}

static void write_suite_output(FILE *out, const struct digest *digest)
{
	const struct judgement *judgement = digest->judgement;
	AUTO_WORDING struct wording wording = { 0 };
	const char *sides = wording_sides(&wording, digest);
	const char *base = wording_base(&wording, digest);
	const char *explain_command = wording_explain_command(digest);

	write_line(out, "    <system-out>", sides);
	if (base)
		write_line(out, "", base);
	write_notices(out, digest);
	if (explain_command)
		write_line(out, WORDING_EXPLAIN ": ", explain_command);
	if (judgement->allowance) {
		fputs(WORDING_ALLOWANCE ":\n\n", out);
		xml_write_lines(out, judgement->allowance);
	}
	fputs("</system-out>\n", out);
}

static int junit_write(FILE *out, const struct digest *digest, const struct report_options *options,
		       struct diag *diag)
{
	(void)diag;
	AUTO(names_free) struct case_names names = { 0 };
	text_buffer_open(&names.spelling);

	size_t failures = digest->by_rank[RANK_FAILED];
	size_t errors = !digest->judgement->pass && failures == 0;
	size_t tests = digest->worst_first.count + errors;
	size_t skipped = 0;
	ARRAY_FOREACH(result, &digest->judgement->results)
		skipped += is_skipped(result);

	char totals[HUMAN_TEXT_MAX];
	snprintf(totals, sizeof(totals), "tests=\"%zu\" failures=\"%zu\" errors=\"%zu\"", tests, failures,
		 errors);
	fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n", out);
	fprintf(out, "<testsuites name=\"" SUITE "\" %s time=\"0\">\n", totals);
	fprintf(out, "  <testsuite name=\"" SUITE "\" %s skipped=\"%zu\" time=\"0\">\n", totals, skipped);
	if (errors > 0)
		write_error_case(out, digest);
	ARRAY_FOREACH(result, &digest->judgement->results)
		write_case(out, &names, result, options->verbose);
	write_suite_output(out, digest);
	fputs("  </testsuite>\n</testsuites>\n", out);
	return 0;
}

const struct report_format report_junit = { "junit", junit_write };
