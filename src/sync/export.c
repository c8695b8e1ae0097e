/* export.c: chooses the format and the commit, and passes each matching run from the store to that format's
 * exporter. */
#include "sync/export.h"

#include <sys/stat.h>

#include "format/exporter.h"
#include "store/store.h"
#include "util/file.h"
#include "util/text.h"

static const struct exporter *const formats[] = { &exporter_csv, &exporter_json, &exporter_ghc_notes };

struct exporting {
	const struct exporter *format;
	struct export_stream stream;
};

/* The format that is named; without one, that of the output's extension; else CSV. */
static const struct exporter *choose_format(const struct export_options *options)
{
	for (size_t i = 0; i < LENGTH(formats); i++)
		if (options->format ? text_equal(options->format, formats[i]->name)
				    : text_ends_with(options->output ?: "", formats[i]->extension))
			return formats[i];
	return &exporter_csv;
}

static int write_run(void *context, const struct run *run, struct diag *diag)
{
	struct exporting *exporting = context;
	TRY(exporting->format->write(&exporting->stream, run, diag));
	return ferror(exporting->stream.out) ? diag_errno(diag, NULL, "cannot write the export") : 0;
}

static int choose_commit(struct project *project, const char *rev, const char **ret, struct diag *diag)
{
	/* A store may hold commits that this clone lacks. */
	struct revision revision = { .commit = rev };
	if (!rev) {
		TRY(project_revision(project, diag));
		revision = project->revision;
	} else if (!git_is_object_name(rev)) {
		TRY(project_resolve(project, rev, &revision, diag));
	}
	*ret = revision.commit;
	return 0;
}

static bool is_same_file(const char *a, const char *b)
{
	struct stat left, right;
	return stat(a, &left) == 0 && stat(b, &right) == 0 && left.st_dev == right.st_dev &&
	       left.st_ino == right.st_ino;
}

int export_runs(struct project *project, const struct export_options *options, struct diag *diag)
{
	const struct exporter *format = choose_format(options);
	struct run_filter filter = {
		.pattern = { .env = options->env, .test = options->test, .way = options->way },
		.unmodified_only = format->one_commit,
	};
	if (options->commit || format->one_commit)
		TRY(choose_commit(project, options->commit, &filter.commit, diag));
	if (options->output && is_same_file(options->output, project->store_path))
		return diag_fail(diag, -EINVAL, "choose another file with -o", "'%s' is the store itself",
				 options->output);

	AUTO_STORE struct store *store = NULL;
	AUTO_OUTPUT struct output output = { 0 };
	TRY(store_open(project->store_path, STORE_READ, &store, diag));
	TRY(output_open(&output, options->output ?: "-", diag));

	struct exporting exporting = { format, { output.stream } };
	if (format->begin)
		format->begin(&exporting.stream);
	TRY(store_each_run(store, &filter, &(struct run_sink){ write_run, &exporting }, diag));
	if (format->end)
		format->end(&exporting.stream);
	return output_commit(&output, diag);
}
