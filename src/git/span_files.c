/* span_files.c: finds the files that a span adds under perf-allow/. It follows them through renames and
 * removals, in the diff from each baseline to the next and then in the work tree. */
#include <string.h>
#include <sys/stat.h>

#include "git/blobs.h"
#include "git/span.h"
#include "git/status.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/keyset.h"
#include "util/text.h"

#define EXACT_RENAMES "--find-renames=100%"

struct added_file {
	const char *path;
	const char *blob; /* NULL once the work tree has the last word */
	size_t first_baseline;
	bool removed;
	size_t removed_after;
};

/* Its strings point into the output of git. */
struct additions {
	ARRAY(struct added_file) files;
	struct keyset paths;
	ARRAY(size_t) file_at_path; /* indexed like paths */
	struct capture diffs, status;
};

static void additions_free(struct additions *additions)
{
	array_free(&additions->files);
	keyset_free(&additions->paths);
	array_free(&additions->file_at_path);
	capture_free(&additions->diffs);
	capture_free(&additions->status);
}

static struct added_file *find_file(const struct additions *additions, const char *path)
{
	size_t index;
	if (!keyset_find(&additions->paths, path, &index))
		return NULL;
	struct added_file *file = &additions->files.items[additions->file_at_path.items[index]];
	return !file->removed && text_equal(file->path, path) ? file : NULL;
}

static void set_path(struct additions *additions, struct added_file *file, const char *path)
{
	size_t index;
	if (keyset_add(&additions->paths, path, &index))
		ARRAY_PUSH(&additions->file_at_path, 0);
	additions->file_at_path.items[index] = file - additions->files.items;
	file->path = path;
}

/* What one diff, from a baseline to the next, does to one file. */
struct file_change {
	char status;          /* git's letter */
	const char *old_path; /* the same as path, unless it was renamed */
	const char *path;
	const char *blob;
	size_t diff;
};

static void apply(struct additions *additions, const struct file_change *change)
{
	if (change->status == 'A') {
		struct added_file added = { .blob = change->blob, .first_baseline = change->diff };
		ARRAY_PUSH(&additions->files, added);
		set_path(additions, &additions->files.items[additions->files.count - 1], change->path);
		return;
	}
	struct added_file *file = find_file(additions, change->old_path);
	if (!file)
		return;
	file->removed = change->status == 'D';
	file->removed_after = change->diff;
	if (!file->removed)
		file->blob = change->blob;
	set_path(additions, file, change->path);
}

/* The next of the NUL-terminated fields in output; "" past the last. */
static char *next_field(const struct capture *output, char **at)
{
	char *field = *at, *end = output->out + output->out_size;
	*at = strchr(field, '\0');
	if (*at < end)
		++*at;
	return field;
}

static char *skip_words(char *text, int count)
{
	while (count-- > 0 && strchr(text, ' '))
		text = strchr(text, ' ') + 1;
	return text;
}

/* A commit's name opens each diff. A change is ":MODE MODE BLOB BLOB STATUS", then one path or two. */
static void read_diffs(struct additions *additions, size_t n_diffs)
{
	size_t diff = n_diffs;
	char *at = additions->diffs.out;
	for (char *field; *(field = next_field(&additions->diffs, &at));) {
		if (*field != ':') {
			diff--;
			continue;
		}
		bool is_regular = text_after_prefix(skip_words(field, 1), "100");
		char *blob = skip_words(field, 3), *status = skip_words(blob, 1);
		struct file_change change = { .status = *status, .blob = strsep(&blob, " "), .diff = diff };
		change.old_path = change.path = next_field(&additions->diffs, &at);
		if (change.status == 'R')
			change.path = next_field(&additions->diffs, &at);
		if (!is_regular)
			change.status = 'D';
		apply(additions, &change);
	}
}

static int follow_commits(const struct git *git, const struct git_span *span, struct additions *additions,
			  struct diag *diag)
{
	/* At the edge of a shallow clone every file would look new. */
	if (span->n_baselines == 0 && git_is_shallow(git))
		return 0;

	size_t n_diffs = span->n_baselines ?: 1, line_size = 2 * (strlen(span->head) + 1);
	AUTO_FREE char *pairs = memory_alloc(n_diffs + 1, line_size);
	char *end = span->n_baselines ? pairs : pairs + sprintf(pairs, "%s\n", span->head);
	for (size_t i = span->n_baselines; i-- > 0;) {
		const char *newer = i > 0 ? span->baselines[i - 1] : span->head;
		if (!text_equal(newer, span->baselines[i]))
			end += sprintf(end, "%s %.*s\n", newer, (int)strlen(span->head), span->baselines[i]);
	}

	struct git_call call = {
		.words = WORDS("diff-tree", "--stdin", "--always", "--root", "-r", "-z", "--no-abbrev",
			       EXACT_RENAMES, "--", ALLOWANCE_DIR),
		.input = pairs,
		.input_size = end - pairs,
	};
	TRY(git_run(git, &call, &additions->diffs, diag));
	read_diffs(additions, n_diffs);
	return 0;
}

/* git's porcelain v2 has "? PATH", "1 XY … PATH", and "2 XY … PATH" with the old path after it. */
static int follow_work_tree(const struct git *git, const struct git_span *span, struct additions *additions,
			    struct diag *diag)
{
	enum {
		WORDS_OF_CHANGED = 8,
		WORDS_OF_RENAMED = 9
	};
	struct git_call call = {
		.words = WORDS("status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind",
			       "--untracked-files=all", EXACT_RENAMES, "--", ALLOWANCE_DIR),
	};
	TRY(git_run(git, &call, &additions->status, diag));

	char *at = additions->status.out;
	for (char *field; *(field = next_field(&additions->status, &at));) {
		const char *checked_out = text_after_prefix(field, "# branch.oid ");
		if (checked_out && !text_equal(checked_out, span->head))
			return 0;
		if (!strchr("?12", *field))
			continue;

		bool is_new = *field == '?' || field[2] == 'A' || field[3] == 'A';
		int words = *field == '?' ? 1 : *field == '1' ? WORDS_OF_CHANGED : WORDS_OF_RENAMED;
		struct file_change change = { .status = is_new ? 'A' : 'M',
					      .path = skip_words(field, words) };
		change.old_path = *field == '2' ? next_field(&additions->status, &at) : change.path;
		if (*field != '?' && (field[2] == 'D' || field[3] == 'D'))
			change.status = 'D';
		apply(additions, &change);
	}
	return 0;
}

static void keep(struct git_texts *texts, const struct added_file *file, const char *bytes, size_t size)
{
	struct git_text text = {
		.path = arena_strdup(&texts->arena, file->path),
		.text = arena_strndup(&texts->arena, bytes, size),
		.size = size,
		.first_baseline = file->first_baseline,
		.removed = file->removed,
		.removed_after = file->removed_after,
	};
	ARRAY_PUSH(&texts->list, text);
}

static int read_from_disk(const struct git *git, const struct added_file *file, size_t max_bytes,
			  struct git_texts *texts, struct diag *diag)
{
	AUTO_FREE char *path = text_printf("%s/%s", git->root, file->path);
	struct stat status;
	if (lstat(path, &status) < 0 || !S_ISREG(status.st_mode))
		return 0;

	AUTO_FREE char *bytes = NULL;
	size_t size;
	TRY(file_read(path, max_bytes, &bytes, &size, diag));
	keep(texts, file, bytes, size);
	return 0;
}

static int read_blob(struct git_blobs *blobs, const struct added_file *file, size_t max_bytes,
		     struct git_texts *texts, struct diag *diag)
{
	int result = git_blobs_next(blobs, max_bytes);
	if (result == -EFBIG)
		return diag_fail(diag, result, NULL, "'%s' is over the limit of %zu bytes", file->path,
				 max_bytes);
	if (result < 0)
		return diag_fail(diag, result, NULL, "git cannot read '%s'", file->path);
	keep(texts, file, blobs->text.items, blobs->text.count);
	return 0;
}

static int read_files(const struct git *git, const struct git_span *span, const struct additions *additions,
		      size_t max_bytes, struct git_texts *texts, struct diag *diag)
{
	AUTO_GIT_BLOBS struct git_blobs blobs = { 0 };
	ARRAY_FOREACH(file, &additions->files)
		if (file->blob && (span->removed_files || !file->removed))
			git_blobs_ask(&blobs, file->blob);
	TRY(git_blobs_start(&blobs, git, diag));

	ARRAY_FOREACH(file, &additions->files)
		if (span->removed_files || !file->removed)
			TRY(file->blob ? read_blob(&blobs, file, max_bytes, texts, diag)
				       : read_from_disk(git, file, max_bytes, texts, diag));
	return 0;
}

int git_span_files(const struct git *git, const struct git_span *span, size_t max_bytes,
		   struct git_texts *texts, struct diag *diag)
{
	AUTO_FREE char *folder = text_printf("%s/" ALLOWANCE_DIR, git->root);
	bool on_disk = !git->bare && access(folder, F_OK) == 0;
	if (span->checked_out && !on_disk && !span->removed_files)
		return 0;

	AUTO(additions_free) struct additions additions = { 0 };
	TRY(follow_commits(git, span, &additions, diag));
	if (on_disk || span->checked_out)
		TRY(follow_work_tree(git, span, &additions, diag));
	return read_files(git, span, &additions, max_bytes, texts, diag);
}
