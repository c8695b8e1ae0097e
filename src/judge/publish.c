/* publish.c: writes one judgement in each format that was asked for: the main report to a stream, and one
 * more for each --output FORMAT=FILE. */
#include <string.h>

#include "judge/check.h"
#include "report/report.h"
#include "util/file.h"
#include "util/text.h"

struct destination {
	const char *format;
	const char *path;
	bool is_main;
};

static int parse_destination(const struct check_outputs *outputs, const char *text, struct destination *ret,
			     struct diag *diag)
{
	*ret = (struct destination){ .format = outputs->format, .path = text, .is_main = true };
	char name[32];
	size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ");
	if (text[length] != '=' || length >= sizeof(name))
		return 0;

	const struct report_format *format;
	snprintf(name, sizeof(name), "%.*s", (int)length, text);
	TRY(report_find(name, &format, diag));
	*ret = (struct destination){ .format = format->name, .path = text + length + 1 };
	if (!*ret->path)
		return diag_fail(diag, -EINVAL, "write it as --output junit=perf.xml",
				 "--output %s names no file", text);
	ret->is_main = text_equal(ret->path, "-");
	return 0;
}

int check_validate_outputs(const struct check_outputs *outputs, struct diag *diag)
{
	AUTO_ARRAY string_list paths = { 0 };
	ARRAY_FOREACH(file, &outputs->files) {
		struct destination destination;
		TRY(parse_destination(outputs, *file, &destination, diag));
		if (string_list_contains(&paths, destination.path))
			return diag_fail(diag, -EINVAL, "give each report a file of its own",
					 "two reports would go to '%s'", destination.path);
		string_list_add(&paths, destination.path);
	}
	return 0;
}

bool check_prints_document(const struct check_outputs *outputs)
{
	const char *format = outputs->format;
	struct diag ignored;
	ARRAY_FOREACH(file, &outputs->files) {
		struct destination destination;
		if (parse_destination(outputs, *file, &destination, &ignored) == 0 && destination.is_main)
			format = text_equal(destination.path, "-") ? destination.format : NULL;
	}
	const struct report_format *found;
	return report_find(format, &found, &ignored) == 0 && !found->shares_stream;
}

static int write_file(const struct judgement *judgement, const struct destination *destination,
		      const struct report_options *options, struct diag *diag)
{
	AUTO_OUTPUT struct output output = { 0 };
	TRY(output_open(&output, destination->path, diag));
	TRY(report_write(destination->format, output.stream, judgement, options, diag));
	return output_commit(&output, diag);
}

int check_publish(const struct judgement *judgement, const struct check_outputs *outputs, FILE *stream,
		  struct diag *diag)
{
	const struct report_options options = { .verbose = outputs->verbose };
	struct destination destination;
	TRY(check_validate_outputs(outputs, diag));

	/* The stream comes first, so that a file that cannot be written does not hide the verdicts. */
	bool to_stream = true;
	ARRAY_FOREACH(file, &outputs->files) {
		TRY(parse_destination(outputs, *file, &destination, diag));
		to_stream &= !destination.is_main;
	}
	/* A text without results would only repeat the error that check_conclude() gives. */
	bool is_text = !outputs->format || text_equal(outputs->format, "text");
	if (to_stream && !(is_text && judgement->results.count == 0 && !judgement->pass))
		TRY(report_write(outputs->format, stream, judgement, &options, diag));
	fflush(stream);

	ARRAY_FOREACH(file, &outputs->files) {
		TRY(parse_destination(outputs, *file, &destination, diag));
		TRY(write_file(judgement, &destination, &options, diag));
	}
	return 0;
}
