/* ghc_perf.c: has the importers for both forms of ghc_perf.py's results, JSON and tab-separated, and then the
 * writer. Either form is a list of pairs of a label and a value. */
#include "format/ghc_perf.h"

#include <fcntl.h>
#include <libgen.h>
#include <math.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "format/importer.h"
#include "format/statistics.h"
#include "input/fields.h"
#include "input/json.h"
#include "input/lines.h"
#include "input/numeral.h"
#include "model/series.h"
#include "model/unit.h"
#include "perfstat/perf_stat.h"
#include "util/file.h"
#include "util/text.h"

#define JOINER "//"
#define PAIR_FORM "[[NAME, \"run\", \"perf\" or \"rts\", KEY], VALUE]"

enum {
	NAME,
	STAGE,
	TOOL,
	KEY,
	LABEL_PARTS
};

struct ghc_perf_pair {
	const char *label[LABEL_PARTS];
	quantity value;
	bool has_point; /* as it was written */
};

/* Reading. */

/* The file has no units, and holds the clocks as perf printed them: msec with a fraction or, from newer
 * ones, whole ns. Python writes those with a point too, but no process is done in under a millisecond. */
static const char *unit_of(const struct ghc_perf_pair *pair)
{
	if (strcmp(pair->label[TOOL], "rts") == 0)
		return statistics_rts_unit(pair->label[KEY]);
	if (!perf_event_is_clock(pair->label[KEY]))
		return NULL;
	bool in_ns = number_is_whole(pair->value) && (!pair->has_point || pair->value >= 1e6);
	return in_ns ? UNIT_NS : "msec";
}

static int give_pair(const struct source *source, struct ghc_perf_pair pair, struct diag *diag)
{
	const char *unit = unit_of(&pair);
	if (text_equal(unit, "msec")) {
		unit_convert(&pair.value, unit, UNIT_NS);
		pair.value = roundl(pair.value);
		unit = UNIT_NS;
	}

	AUTO_FREE char *name = text_copy(pair.label[NAME]);
	AUTO_FREE char *key = text_copy(pair.label[KEY]);
	TRY(name_check("test", text_trim(name), diag));
	AUTO_FREE char *test = source_prefix_test(source, pair.label[NAME]);
	const char *phase =
		text_after_prefix(pair.label[STAGE], "compile") ? PHASE_COMPILE : source_phase(source);
	return source_give_value(source, source_piece(source, test), phase, text_trim(key), unit, pair.value,
				 diag);
}

static int take_json_pair(void *context, const json_t *item, struct diag *diag)
{
	const json_t *label = json_array_get(item, 0);
	const json_t *value = json_array_get(item, 1);
	struct ghc_perf_pair pair = { .value = json_to_quantity(value), .has_point = json_is_real(value) };

	bool whole =
		json_array_size(item) == 2 && json_array_size(label) == LABEL_PARTS && json_is_number(value);
	for (size_t i = 0; i < LABEL_PARTS; i++) {
		pair.label[i] = json_string_value(json_array_get(label, i));
		whole = whole && pair.label[i];
	}
	if (!whole)
		return diag_fail(diag, -EINVAL, NULL, "not a pair of the form " PAIR_FORM);
	return give_pair(context, pair, diag);
}

static bool recognise_json(const char *head)
{
	return json_opens_with(head, "[[[\"");
}

static int read_json(const struct source *source, struct diag *diag)
{
	struct json_item_sink sink = { .take = take_json_pair, .context = (void *)source };
	return json_read_items(source->in, source->name, &sink, diag);
}

const struct importer importer_ghc_perf_json = { recognise_json, read_json };

/* Names and raw events may hold the joiner themselves, so the label is cut around its tool. */
static const char *find_tool(const char *label)
{
	return strstr(label, JOINER "perf" JOINER) ?: strstr(label, JOINER "rts" JOINER);
}

static int read_tsv_line(const struct source *source, char *line, struct numeral_style *style,
			 struct diag *diag)
{
	char *value = line;
	line = field_unquote(text_trim(strsep(&value, "\t")));
	char *tool = (char *)find_tool(line);
	char *stage = tool ? memrchr(line, '/', tool - line) : NULL;
	if (!value || !stage || stage == line || stage[-1] != '/')
		return diag_fail(diag, -EINVAL, NULL,
				 "not a line of the form NAME//run//perf//KEY<TAB>VALUE");

	char *key = strstr(tool + strlen(JOINER), JOINER);
	stage[-1] = *tool = *key = '\0';
	struct ghc_perf_pair pair = {
		.label = { line, stage + 1, tool + strlen(JOINER), text_trim(key + strlen(JOINER)) },
		.has_point = strpbrk(value, ".,") != NULL,
	};
	TRY(refuse_commented_out(pair.label[NAME], diag));
	TRY(numeral_parse(field_unquote(text_trim(value)), style, &pair.value, diag));
	return give_pair(source, pair, diag);
}

static bool recognise_tsv(const char *head)
{
	const char *tool = find_tool(head);
	return tool && tool[strcspn(tool, "\t\n")] == '\t';
}

static int read_tsv(const struct source *source, struct diag *diag)
{
	AUTO_LINES struct lines lines = { .in = source->in, .name = source->name };
	struct numeral_style style = numeral_style_named(source->options.decimal);
	int more;

	while ((more = lines_next(&lines, diag)) > 0) {
		char *line = text_trim(lines.text);
		if (*line && (*line != '#' || find_tool(line)))
			TRY(at_line(lines.name, lines.number, read_tsv_line(source, line, &style, diag),
				    diag));
	}
	return more;
}

const struct importer importer_ghc_perf_tsv = { recognise_tsv, read_tsv };

/* Writing. */

struct saving {
	FILE *out;
	bool as_json;
	size_t items;
};

static int write_json_item(void *context, const json_t *item, struct diag *diag)
{
	(void)diag;
	struct saving *saving = context;
	fputs(saving->items++ ? ",\n " : "", saving->out);
	json_write(saving->out, json_incref((json_t *)item), 0);
	return 0;
}

static int write_pair(struct saving *saving, const struct ghc_perf_pair *pair, struct diag *diag)
{
	const char *const *label = pair->label;
	if (saving->as_json) {
		AUTO_JSON json_t *item =
			json_pack("[[osso]o]", json_of_text(label[NAME]), label[STAGE], label[TOOL],
				  json_of_text(label[KEY]), json_of_quantity(pair->value));
		return write_json_item(saving, item, diag);
	}

	char value[NUMBER_TEXT_MAX];
	if (strpbrk(label[NAME], "\t\r\n") || strpbrk(label[KEY], "\t\r\n"))
		return diag_fail(diag, -EINVAL, "give the file a name that ends in .json",
				 "a line cannot hold the tab or line break in '%.100s' or '%.100s'",
				 label[NAME], label[KEY]);
	fprintf(saving->out, "%s" JOINER "%s" JOINER "%s" JOINER "%s\t%s\n", label[NAME], label[STAGE],
		label[TOOL], label[KEY], number_format(value, pair->value));
	return 0;
}

static int write_run(struct saving *saving, const struct run *run, struct diag *diag)
{
	for (size_t i = 0; i < run->n_readings; i++) {
		const struct reading *reading = &run->readings[i];
		const char *key = metric_name(reading->metric);
		const char *stage = text_after_prefix(reading->metric, PHASE_COMPILE "/") ? "compile" : "run";
		struct ghc_perf_pair pair = { .label = { run->test, stage,
							 statistics_is_rts_key(key) ? "rts" : "perf", key } };

		for (size_t j = 0; j < reading->n_samples; j++) {
			pair.value = reading->samples[j];
			TRY(write_pair(saving, &pair, diag));
		}
	}
	return 0;
}

static int copy_old(struct saving *saving, const char *path, struct diag *diag)
{
	AUTO_FREE char *old = NULL;
	size_t size = 0;
	int result = file_read(path, JSON_DOCUMENT_MAX_BYTES, &old, &size, diag);
	if (result < 0 || size == 0)
		return result == -ENOENT ? 0 : result;

	if (!saving->as_json) {
		fwrite(old, 1, size, saving->out);
		fputs(old[size - 1] == '\n' ? "" : "\n", saving->out);
		return 0;
	}
	if (!json_opens_with(text_after_bom(old), "[[") && !json_opens_with(old, "[]"))
		return diag_fail(diag, -EINVAL, NULL, "cannot append to '%s': it is not a list of " PAIR_FORM,
				 path);
	AUTO_FCLOSE FILE *in = open_bytes(old, size);
	return json_read_items(in, path,
			       &(struct json_item_sink){ .take = write_json_item, .context = saving }, diag);
}

/* The file is replaced, so it is its folder that keeps parallel tests from losing each other's results.
 * Returns a descriptor that holds the lock, or -1 where there can be none. */
static int lock_folder(const char *path)
{
	AUTO_FREE char *copy = text_copy(path);
	int fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	while (fd >= 0 && flock(fd, LOCK_EX) < 0 && errno == EINTR)
		continue;
	return fd;
}

static int compose(struct saving *saving, const char *old_path, const struct run *runs, size_t n_runs,
		   struct diag *diag)
{
	fputs(saving->as_json ? "[" : "", saving->out);
	if (old_path)
		TRY(copy_old(saving, old_path, diag));
	for (size_t i = 0; i < n_runs; i++)
		TRY(write_run(saving, &runs[i], diag));
	fputs(saving->as_json ? "]\n" : "", saving->out);
	return 0;
}

int ghc_perf_save(const char *path, bool append, const struct run *runs, size_t n_runs, struct diag *diag)
{
	struct stat old;
	__attribute__((unused)) AUTO_CLOSE int lock = append ? lock_folder(path) : -1;
	bool keeps_old = append && strcmp(path, "-") != 0 && stat(path, &old) == 0 && S_ISREG(old.st_mode);

	/* In memory first: opening a link for writing empties the file that is still to be read. */
	AUTO_TEXT_BUFFER struct text_buffer text = { 0 };
	struct saving saving = { .out = text_buffer_open(&text), .as_json = text_ends_with(path, ".json") };
	TRY(compose(&saving, keeps_old ? path : NULL, runs, n_runs, diag));
	text_buffer_flush(&text);

	AUTO_OUTPUT struct output output = { 0 };
	TRY(output_open(&output, path, diag));
	fwrite(text.bytes, 1, text.size, output.stream);
	return output_commit(&output, diag);
}
