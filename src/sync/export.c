#include "sync/export.h"

#include <sys/stat.h>

#include "format/exporter.h"
#include "store/store.h"
#include "util/file.h"

struct export
{
	const struct exporter *format;
	struct export_stream stream;
};

static int write_run(void *context, const struct run *run, struct diag *diag)
{
	struct export *export = context;
	TRY(export->format->write(&export->stream, run, diag));
	return ferror(export->stream.out) ? diag_errno(diag, NULL, "cannot write the export") : 0;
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
	const struct exporter *format = exporter_find(options->format, options->output);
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

	struct export export = { format, { output.stream } };
	if (format->begin)
		format->begin(&export.stream);
	TRY(store_each_run(store, &filter, &(struct run_sink){ write_run, &export }, diag));
	if (format->end)
		format->end(&export.stream);
	return output_commit(&output, diag);
}
