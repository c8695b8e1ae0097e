/* importer.c: recognises a format by showing the start of the file to each importer in turn. The rest of the
 * file fills in what a format leaves unsaid, such as the test's name, from the options. */
#include "format/importer.h"

#include <string.h>
#include <sys/param.h>

#include "input/lines.h"
#include "model/series.h"
#include "util/cleanup.h"
#include "util/text.h"

enum {
	HEAD_BYTES = 256 * 1024,
	SHOWN_BYTES = 80
};

#define TABLE_ROW(symbol, name) { name, &(symbol) },
static const struct {
	const char *name;
	const struct importer *importer;
} formats[] = { IMPORTERS(TABLE_ROW) };

static int recognise(const struct source *source, const struct importer **ret, struct diag *diag)
{
	AUTO_FREE char *bytes = memory_alloc(1, HEAD_BYTES + 1);
	size_t size = fread(bytes, 1, HEAD_BYTES, source->in);
	if (ferror(source->in) || fseek(source->in, 0, SEEK_SET) < 0)
		return diag_errno(diag, NULL, "cannot read '%s'", source->name);
	bytes[size] = '\0';

	const char *head = text_after_bom(bytes);
	for (size_t i = 0; i < LENGTH(formats); i++) {
		*ret = formats[i].importer;
		if ((*ret)->recognise(head))
			return 0;
	}

	if (strlen(bytes) < size)
		return at_line(source->name, 1, refuse_binary(diag), diag);
	if (!head[strspn(head, " \t\r\n")])
		return diag_fail(diag, -ENODATA, NULL, "%s:1: the file is empty", source->name);
	return diag_fail(diag, -EINVAL,
			 "CSV needs the header commit,env,test,way,metric,value, and note lines need tabs; "
			 "`perfward import --help` lists the other formats",
			 "%s:1: not in a format that perfward reads: '%.*s'", source->name,
			 (int)MIN(strcspn(head, "\r\n"), SHOWN_BYTES), head);
}

int source_read(const struct source *source, const char *format, struct diag *diag)
{
	if (!format) {
		const struct importer *found = NULL;
		TRY(recognise(source, &found, diag));
		return found->read(source, diag);
	}
	for (size_t i = 0; i < LENGTH(formats); i++)
		if (strcmp(formats[i].name, format) == 0)
			return formats[i].importer->read(source, diag);
	return diag_fail(diag, -EINVAL, NULL, "there is no format '%s'", format);
}

bool source_is_wanted_in_folder(const char *path)
{
	for (size_t i = 0; i < LENGTH(formats); i++)
		if (formats[i].importer->in_folder && text_matches(formats[i].importer->in_folder, path))
			return true;
	return false;
}

bool source_tells_first(const struct source *source, enum told warning)
{
	bool is_first = !source->group->told[warning];
	source->group->told[warning] = true;
	return is_first;
}

struct giver {
	const char *file; /* the name of its source, which the address alone tells from any other */
	const char *origin;
};

void source_group_free(struct source_group *group)
{
	keyset_free(&group->series);
	keyset_free(&group->origins);
	array_free(&group->givers);
}

/* The samples of a series in several files make one run, which is right only if they are repeats. */
static int check_other_files(const struct source *source, const struct run *piece, const char *metric,
			     struct diag *diag)
{
	struct source_group *group = source->group;
	AUTO_FREE char *key =
		text_printf("%s\n%s\n%s\n%s", piece->revision.commit, piece->way, piece->test, metric);
	struct giver giver = { source->name, source->origin };
	size_t index;
	keyset_share(&group->origins, &giver.origin);
	if (keyset_add(&group->series, key, &index))
		ARRAY_PUSH(&group->givers, giver);

	const struct giver *first = &group->givers.items[index];
	if (first->file == giver.file || (giver.origin && first->origin == giver.origin))
		return 0;
	if (first->origin && giver.origin)
		return diag_fail(
			diag, -EINVAL, "import each file by itself, with its own -n, -w, --env or --commit",
			"'%.100s' is also in %.200s, and is no repeat of it: this is of '%.250s', and that of '%.250s'",
			piece->test, first->file, giver.origin, first->origin);
	if (source_tells_first(source, TOLD_POOLED_FILES))
		diag_warn(
			"if they are different tests, import each file by itself, with its own -n",
			"results of one name in several files are taken for repeats, as '%.100s' is in %.200s and %.200s",
			piece->test, first->file, giver.file);
	return 0;
}

struct run source_piece(const struct source *source, const char *test)
{
	return (struct run){
		.revision = source->revision,
		.env = source->options.env ?: DEFAULT_ENV,
		.test = test,
		.way = source->options.way ?: DEFAULT_WAY,
	};
}

const char *source_phase(const struct source *source)
{
	return source->options.compile ? PHASE_COMPILE : PHASE_RUN;
}

int source_give(const struct source *source, struct run piece, const char *phase, struct reading reading,
		struct diag *diag)
{
	TRY(name_check("metric", reading.metric, diag));
	AUTO_FREE char *metric = text_printf("%s/%s", phase, reading.metric);
	TRY(check_other_files(source, &piece, metric, diag));
	reading.metric = metric;
	piece.readings = &reading;
	piece.n_readings = 1;
	return source->sink.take(source->sink.context, &piece, diag);
}

int source_give_value(const struct source *source, struct run piece, const char *phase, const char *name,
		      const char *unit, quantity value, struct diag *diag)
{
	struct reading reading = { .metric = name, .unit = unit, .samples = &value, .n_samples = 1 };
	return source_give(source, piece, phase, reading, diag);
}

static bool cut_ending(char *name, const char *ending)
{
	bool found = text_ends_with(name, ending) && strlen(name) > strlen(ending);
	if (found)
		name[strlen(name) - strlen(ending)] = '\0';
	return found;
}

int source_name_test(const struct source *source, char **ret, const char **ret_phase, struct diag *diag)
{
	if (!source->path && !source->options.test)
		return diag_fail(diag, -EINVAL, "name it with -n NAME", "%s names no test", source->name);
	AUTO_FREE char *name = text_copy(source->path ? basename(source->path) : "");

	const char *extension = strrchr(name, '.');
	if (extension)
		cut_ending(name, extension);
	cut_ending(name, ".perf");
	*ret_phase = cut_ending(name, ".comp") ? PHASE_COMPILE : source_phase(source);
	*ret = text_copy(source->options.test ?: name);
	return 0;
}

char *source_prefix_test(const struct source *source, const char *name)
{
	AUTO_FREE char *padded = text_copy(name);
	name = text_trim(padded);
	return source->options.test ? text_printf("%s/%s", source->options.test, name) : text_copy(name);
}
