/* import.c: opens every input before it locks the store, and then has each read by its importer into one
 * batch. Commits that rows name are resolved through git on the way. */
#include "sync/import.h"

#include <fts.h>
#include <string.h>
#include <sys/stat.h>

#include "git/history.h"
#include "git/resolver.h"
#include "input/lines.h"
#include "util/file.h"
#include "util/text.h"

enum {
	PIECES_PER_PROGRESS = 4096,
	COPY_BLOCK_BYTES = 64 * 1024
};

struct input {
	const char *name; /* for messages */
	const char *path; /* NULL for a stream */
	FILE *copy;       /* of a stream */
	uint64_t size;
	time_t found_changed; /* when a file that was found in a folder was last written; else 0 */
};

struct import {
	struct project *project;
	const struct import_options *options;
	ARRAY(struct input) inputs;
	struct keyset identities; /* of the inputs that are files */
	struct source_group group;
	struct arena arena;

	struct store *store;
	struct batch *batch;
	struct git_resolver resolver;
	struct revision last_revision; /* rows mostly come commit by commit */

	struct progress progress;
	FILE *in;
	uint64_t pieces, bytes_done, bytes_total;
};

static void import_free(struct import *import)
{
	progress_clear(&import->progress);
	batch_freep(&import->batch);
	store_closep(&import->store);
	git_resolver_close(&import->resolver);
	ARRAY_FOREACH(input, &import->inputs)
		fclosep(&input->copy);
	keyset_free(&import->identities);
	source_group_free(&import->group);
	array_free(&import->inputs);
	arena_free(&import->arena);
}

static int copy_bytes(FILE *in, const char *name, FILE *out, struct diag *diag)
{
	AUTO_FREE char *block = memory_alloc(1, COPY_BLOCK_BYTES);
	for (size_t size; !ferror(out) && (size = fread(block, 1, COPY_BLOCK_BYTES, in)) > 0;)
		fwrite(block, 1, size, out);
	if (ferror(in))
		return diag_errno(diag, NULL, "cannot read '%s'", name);
	if (ferror(out) || fflush(out) != 0)
		return diag_errno(diag, "make room, or set TMPDIR", "cannot keep a copy of '%s'", name);
	return 0;
}

/* Creates a file in a new scratch folder. *ret_path lives as long as the import. */
static int create_copy(struct import *import, char **ret_scratch, const char **ret_path, FILE **ret,
		       struct diag *diag)
{
	TRY(file_make_scratch(ret_scratch, diag));
	*ret_path = arena_printf(&import->arena, "%s/copy", *ret_scratch);
	*ret = fopen(*ret_path, "w+xe");
	return *ret ? 0 : diag_errno(diag, NULL, "cannot write in '%s'", *ret_scratch);
}

/* Recognising a format reads the start twice, and a slow writer must not keep the store locked. The copy
 * loses its name at once, so that Ctrl-C leaves nothing behind. */
static int copy_stream(struct import *import, FILE *in, struct input *input, struct diag *diag)
{
	AUTO_SCRATCH char *scratch = NULL;
	const char *path;

	TRY(create_copy(import, &scratch, &path, &input->copy, diag));
	file_remove_scratch(&scratch);
	TRY(copy_bytes(in, input->name, input->copy, diag));
	input->size = ftello(input->copy);
	import->bytes_total += input->size;
	rewind(input->copy);
	return 0;
}

/* Remembers the file, and returns whether it had not been seen before. */
static bool is_new_file(struct import *import, const struct stat *status)
{
	uint64_t identity[] = { status->st_dev, status->st_ino };
	return keyset_add_bytes(&import->identities, identity, sizeof(identity), NULL);
}

static void add_file(struct import *import, const char *path, const struct stat *status, bool was_found)
{
	/* Overlapping globs name a file twice. */
	if (!is_new_file(import, status))
		return;
	struct input input = { path, path, .size = status->st_size,
			       .found_changed = was_found ? status->st_mtime : 0 };
	import->bytes_total += input.size;
	ARRAY_PUSH(&import->inputs, input);
}

static int compare_entries(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

static int add_folder(struct import *import, const char *folder, struct diag *diag)
{
	FTS *walk = MEMORY_CHECK(fts_open((char *const *)WORDS(folder),
					  FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, compare_entries));
	int result = diag_fail(diag, -EISDIR, "name its files; of folders, only Criterion's is read",
			       "cannot read '%s': it is a folder without results", folder);
	for (FTSENT *entry; (entry = fts_read(walk));) {
		if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR || entry->fts_info == FTS_NS) {
			errno = entry->fts_errno;
			result = diag_errno(diag, NULL, "cannot read '%s'", entry->fts_path);
			break;
		}
		if (entry->fts_info == FTS_F && source_is_wanted_in_folder(entry->fts_path)) {
			add_file(import, arena_strdup(&import->arena, entry->fts_path), entry->fts_statp,
				 true);
			result = 0;
		}
	}
	fts_close(walk);
	return result;
}

static int add_input(struct import *import, const char *path, struct diag *diag)
{
	struct input input = { .name = input_name(path) };
	AUTO_FCLOSE FILE *in = NULL;
	struct stat status;

	if (strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode))
		return add_folder(import, path, diag);
	TRY(open_input(path, &in, diag));
	if (fstat(fileno(in), &status) < 0 || !S_ISREG(status.st_mode) || strcmp(path, "-") == 0) {
		ARRAY_PUSH(&import->inputs, input);
		return copy_stream(import, in, &import->inputs.items[import->inputs.count - 1], diag);
	}

	add_file(import, path, &status, false);
	return 0;
}

/* A tool leaves the results of a benchmark in its folder when that is no longer run. */
static void warn_of_old_files(const struct import *import)
{
	const struct project *project = import->project;
	const struct input *oldest = NULL;
	ARRAY_FOREACH(input, &import->inputs)
		if (input->found_changed && (!oldest || input->found_changed < oldest->found_changed))
			oldest = input;

	AUTO_HISTORY struct git_history history = { 0 };
	struct diag ignored;
	if (oldest && project->git &&
	    git_first_parents(project->git, project->revision.commit, 1, &history, &ignored) == 0 &&
	    history.commits.count > 0 && oldest->found_changed < history.commits.items->time)
		diag_warn(
			"remove the folder before each run, or it keeps the results of benchmarks that did not run",
			"%s is older than the commit that it is stored for", oldest->name);
}

static int resolve_revision(struct import *import, struct revision *revision, struct diag *diag)
{
	if (!text_equal(revision->commit, import->last_revision.commit))
		TRY(git_resolver_find(&import->resolver, revision->commit, &import->last_revision, diag));
	revision->commit = import->last_revision.commit;
	revision->tree = import->last_revision.tree ?: revision->tree;
	return 0;
}

static int take_piece(void *context, const struct run *piece, struct diag *diag)
{
	struct import *import = context;

	if (++import->pieces % PIECES_PER_PROGRESS == 0)
		progress_show(&import->progress, import->bytes_done + ftello(import->in), import->bytes_total,
			      "reading");

	/* Commits with one tree lend each other their runs, and pull refuses what is no tree's name. */
	if (piece->revision.tree && !git_is_object_name(piece->revision.tree))
		return diag_fail(diag, -EINVAL, "if that column means something else, rename it",
				 "the tree '%.70s' is not the full name of a git tree", piece->revision.tree);

	/* A run with an id has been in a store, and is taken to the letter. */
	if (piece->id || !import->resolver.git)
		return batch_add(import->batch, piece, diag);
	struct run resolved = *piece;
	TRY(resolve_revision(import, &resolved.revision, diag));
	return batch_add(import->batch, &resolved, diag);
}

static void next_file(void *context)
{
	batch_next_source(((struct import *)context)->batch);
}

static bool is_store(const struct import *import)
{
	char head[32];
	if (import->options->format)
		return strcmp(import->options->format, IMPORT_FORMAT_STORE) == 0;
	ssize_t size = pread(fileno(import->in), head, sizeof(head), 0);
	return size > 0 && store_recognises(head, size);
}

static int read_store(struct import *import, const struct input *input, struct diag *diag)
{
	AUTO_SCRATCH char *scratch = NULL;
	const char *path = input->path;

	/* SQLite opens files by name only. */
	if (!path) {
		AUTO_FCLOSE FILE *named = NULL;
		TRY(create_copy(import, &scratch, &path, &named, diag));
		TRY(copy_bytes(import->in, input->name, named, diag));
	}

	AUTO_STORE struct store *other = NULL;
	int result = store_open(path, STORE_READ, &other, diag);
	if (result == -EBADMSG) /* the store's own advice is for the one that --db names */
		diag_hint(diag, "copy '%s' again, or leave it out; nothing was imported", input->name);
	TRY(result);
	return store_each_run(other, NULL, &(struct run_sink){ take_piece, import }, diag);
}

static int read_input(struct import *import, struct input *input, struct diag *diag)
{
	AUTO_FCLOSE FILE *in = TAKE(input->copy);
	if (!in)
		TRY(open_input(input->path, &in, diag));
	import->in = in;

	struct source source = {
		.in = in,
		.name = input->name,
		.path = input->path,
		.options = import->options->source,
		.revision = import->project->revision,
		.revision_is_given = import->project->revision_is_given,
		.group = &import->group,
		.sink = { take_piece, import },
		.next_file = next_file,
	};
	next_file(import);
	int result = is_store(import) ? read_store(import, input, diag)
				      : source_read(&source, import->options->format, diag);
	import->bytes_done += input->size;
	import->in = NULL;
	return result;
}

int import_files(struct project *project, const struct import_options *options, const char *const *paths,
		 struct batch_totals *ret, struct diag *diag)
{
	AUTO(import_free) struct import import = { .project = project, .options = options };

	/* A glob may name the store itself. It adds nothing, and closing it as an input would drop the lock
	 * that this process holds on it, in the middle of the transaction. */
	struct stat own;
	if (stat(project->store_path, &own) == 0)
		is_new_file(&import, &own);

	for (; *paths; paths++)
		TRY(add_input(&import, *paths, diag));
	TRY(project_revision(project, diag));
	warn_of_old_files(&import);
	import.resolver.git = project->git;
	if (project->revision.tree)
		import.last_revision = project->revision;

	TRY(store_open(options->store_path ?: project->store_path, STORE_WRITE, &import.store, diag));
	TRY(batch_open(import.store, &import.batch, diag));
	ARRAY_FOREACH(input, &import.inputs)
		TRY(read_input(&import, input, diag));
	return batch_commit(import.batch, &import.progress, ret, diag);
}
