#include "format/ghc_perf.h"

#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "format/ghc_perf_pair.h"
#include "format/statistics.h"
#include "input/json.h"
#include "input/lines.h"
#include "model/series.h"
#include "util/file.h"
#include "util/text.h"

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

static int write_pair(struct saving *saving, const struct pair *pair, struct diag *diag)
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
		struct pair pair = { .label = { run->test, stage, statistics_is_rts_key(key) ? "rts" : "perf",
						key } };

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
	AUTO_FCLOSE FILE *in = NULL;
	open_bytes(old, size, &in);
	return json_read_items(in, path,
			       &(struct json_item_sink){ .take = write_json_item, .context = saving }, diag);
}

/* The file is replaced, so it is its folder that keeps parallel tests from losing each other's results.
 * Returns a descriptor that holds the lock, or -1 where there can be none. */
static int lock_folder(const char *path)
{
	AUTO_FREE char *copy = text_copy(path);
	int fd = copy ? open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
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
