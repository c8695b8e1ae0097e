/* github.c: annotations for a GitHub Actions step, and the step's summary.
 *
 * The runner obeys "::" at the start of a line, and "##[" anywhere in a line that is not already a command.
 * So users' text is only ever written inside a command of ours. */
#include <string.h>
#include <sys/stat.h>

#include "display/escape.h"
#include "report/annotations.h"
#include "report/markdown.h"
#include "report/report.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/text.h"

enum {
	MOST_A_LEVEL = 10
};

/* The annotations of one level. When there are too many, the last counts the rest. */
struct annotation_level {
	FILE *out;
	const char *name;
	size_t wanted;
	size_t written;
};

static bool has_room(const struct annotation_level *level)
{
	return level->written < (level->wanted > MOST_A_LEVEL ? MOST_A_LEVEL - 1 : MOST_A_LEVEL);
}

/* place may be NULL. */
static void start_annotation(struct annotation_level *level, const char *title, const struct cause *place)
{
	fprintf(level->out, "::%s ", level->name);
	if (place) {
		fputs("file=", level->out);
		workflow_write_property(level->out, place->file);
		fputc(',', level->out);
	}
	if (place && place->line)
		fprintf(level->out, "line=%d,", place->line);
	fputs("title=", level->out);
	workflow_write_property(level->out, title);
	fputs("::", level->out);
	level->written++;
}

static void write_message(const struct annotation_level *level, const char *separator, const char *line)
{
	fputs(separator, level->out);
	workflow_write_text(level->out, line);
}

static void end_level(struct annotation_level *level)
{
	size_t left = level->wanted - level->written;
	if (left == 0)
		return;
	start_annotation(level, "perfward", NULL);
	fprintf(level->out, "%s more: see the step summary\n", HUMAN_COUNT(left));
}

/* The log shows the message without its title. The runner cuts a long message, so the causes come before the
 * figures. */
static void annotate(struct annotation_level *level, const struct outline_entry *entry,
		     const struct cause *place)
{
	AUTO_WORDING struct wording wording = { 0 };
	annotation_add_lines(&wording, entry);
	wording_add_details(&wording, entry->lead.result);

	start_annotation(level, wording_name(&wording, entry->lead.result), place);
	ARRAY_FOREACH(line, &wording.lines)
		write_message(level, line > wording.lines.items ? "%0A" : "", *line);
	fputc('\n', level->out);
}

static void annotate_notices(struct annotation_level *level, const struct digest *digest, bool warnings)
{
	ARRAY_FOREACH(notice, &digest->judgement->notices)
		level->wanted += notice->warning == warnings;
	ARRAY_FOREACH(notice, &digest->judgement->notices) {
		if (notice->warning != warnings || !has_room(level))
			continue;
		start_annotation(level, "perfward", NULL);
		write_message(level, "", notice->text);
		if (notice->hint)
			write_message(level, "%0Ahint: ", notice->hint);
		fputc('\n', level->out);
	}
}

static void write_annotations(FILE *out, const struct digest *digest)
{
	char outcome[HUMAN_TEXT_MAX];
	AUTO_OUTLINE struct outline outline = { 0 };
	AUTO_ANNOTATIONS annotation_list failures = { 0 };
	outline_make(&outline, digest, 0, false);
	annotations_make(&failures, &outline);

	struct annotation_level errors = { out, "error", failures.count };
	struct annotation_level warnings = { out, "warning" };
	struct annotation_level notices = { out, "notice" };
	for (size_t i = outline.failed; i < outline.needing; i++)
		notices.wanted += !outline.entries.items[i].is_told;

	if (!digest->judgement->pass && errors.wanted == 0) {
		errors.wanted++;
		start_annotation(&errors, "perfward", NULL);
		fprintf(out, "%s\n", wording_outcome(outcome, digest));
	}
	ARRAY_FOREACH(failure, &failures)
		if (has_room(&errors))
			annotate(&errors, &failure->entry, failure->place);
	end_level(&errors);

	annotate_notices(&warnings, digest, true);
	end_level(&warnings);

	AUTO_WORDING struct wording wording = { 0 };
	const char *base = wording_base(&wording, digest);
	if (base) {
		notices.wanted++;
		start_annotation(&notices, "perfward", NULL);
		write_message(&notices, "", base);
		fputc('\n', out);
	}
	annotate_notices(&notices, digest, false);
	for (size_t i = outline.failed; i < outline.needing; i++)
		if (!outline.entries.items[i].is_told && has_room(&notices))
			annotate(&notices, &outline.entries.items[i], NULL);
	end_level(&notices);
}

/* GitHub drops a summary that is over its limit, so what the step has already written counts. */
static int append_summary(const char *path, const struct digest *digest, bool verbose, struct diag *diag)
{
	struct stat status;
	AUTO_FCLOSE FILE *summary = fopen(path, "ae");
	if (!summary || fstat(fileno(summary), &status) < 0)
		return diag_errno(diag, "GITHUB_STEP_SUMMARY names it", "cannot append to '%s'", path);

	const char *gap = status.st_size > 0 ? "\n\n" : "";
	off_t room = MARKDOWN_SUMMARY_BYTES - status.st_size - (off_t)strlen(gap);
	if (room < MARKDOWN_LEAST_BYTES) {
		diag_warn("run the check in a step of its own",
			  "the step summary is full, so the report is not in it");
		return 0;
	}
	fputs(gap, summary);
	markdown_write_report(summary, digest, room, verbose);
	return file_close(&summary, path, diag);
}

static int github_write(FILE *out, const struct digest *digest, const struct report_options *options,
			struct diag *diag)
{
	char outcome[HUMAN_TEXT_MAX];
	const char *summary_path = text_getenv("GITHUB_STEP_SUMMARY");

	write_annotations(out, digest);
	fprintf(out, "perfward: %s\n", wording_outcome(outcome, digest));
	return summary_path ? append_summary(summary_path, digest, options->verbose, diag) : 0;
}

const struct report_format report_github = { "github", github_write, .shares_stream = true };
