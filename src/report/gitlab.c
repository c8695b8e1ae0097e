/* gitlab.c: writes the failures as a Code Quality report, which GitLab shows in a merge request and on the
 * lines of its diff. */
#include <inttypes.h>

#include "report/annotations.h"
#include "report/report.h"
#include "util/hash.h"
#include "util/json.h"
#include "util/text.h"

/* GitLab drops a finding that names no file, so one without a place is given to the pipeline's own. */
#define PIPELINE_FILE ".gitlab-ci.yml"

/* GitLab hides a finding whose fingerprint the target branch has too. A failure is always news, so the commit
 * is a part of it. Shards that find the same cause then still give one finding. */
static uint64_t fingerprint_of(const struct judgement *judgement, const char *subject)
{
	return hash_text(hash_text(HASH_START, judgement->commit ?: ""), subject);
}

static json_t *json_of_finding(const struct judgement *judgement, const struct wording *wording,
			       const char *subject, const struct cause *place)
{
	AUTO_TEXT_BUFFER struct text_buffer description = { 0 };
	FILE *out = text_buffer_open(&description);
	ARRAY_FOREACH(line, &wording->lines) {
		fputs(line > wording->lines.items ? " · " : "", out);
		text_write_safe(out, *line);
	}

	AUTO_FREE char *fingerprint = text_printf("%016" PRIx64, fingerprint_of(judgement, subject));
	return json_pack("{s:o, s:s, s:s, s:s, s:{s:s, s:{s:i}}}", "description",
			 json_of_text(text_buffer_flush(&description)), "check_name", "perfward",
			 "fingerprint", fingerprint, "severity", "major", "location", "path",
			 place ? place->file : PIPELINE_FILE, "lines", "begin",
			 place && place->line ? place->line : 1);
}

static json_t *json_of_annotation(const struct judgement *judgement, const struct annotation *annotation)
{
	AUTO_WORDING struct wording wording = { 0 };
	const struct cause *place = annotation->place;
	const struct series *series = &annotation->entry.lead.result->series;
	const char *subject =
		place ? arena_printf(&wording.arena, "%s\n%d\n%s", place->file, place->line, place->function)
		      : arena_printf(&wording.arena, "%s\n%s\n%s\n%s", series->test, series->way, series->env,
				     series->metric);

	annotation_add_lines(&wording, &annotation->entry);
	return json_of_finding(judgement, &wording, subject, place);
}

/* An empty list would read as a pass. */
static json_t *json_of_no_verdict(const struct digest *digest)
{
	AUTO_WORDING struct wording wording = { 0 };
	char outcome[HUMAN_TEXT_MAX];

	words_add(&wording.lines, &wording.arena, "perfward: %s", wording_outcome(outcome, digest));
	if (digest->notices.count > 0)
		string_list_add(&wording.lines, digest->notices.items[0]->text);
	return json_of_finding(digest->judgement, &wording, outcome, NULL);
}

static int gitlab_write(FILE *out, const struct digest *digest, const struct report_options *options,
			struct diag *diag)
{
	(void)options, (void)diag;
	AUTO_OUTLINE struct outline outline = { 0 };
	AUTO_ANNOTATIONS annotation_list annotations = { 0 };
	outline_make(&outline, digest, 0, false);
	annotations_make(&annotations, &outline);

	json_t *findings = json_array();
	ARRAY_FOREACH(annotation, &annotations)
		json_appended(findings, json_of_annotation(digest->judgement, annotation));
	if (!digest->judgement->pass && annotations.count == 0)
		json_appended(findings, json_of_no_verdict(digest));
	json_write(out, findings, JSON_INDENT(2) | JSON_ENSURE_ASCII);
	fputc('\n', out);
	return 0;
}

const struct report_format report_gitlab = { "gitlab", gitlab_write };
