/* notes.c: treats a notes ref as the plain tree that it is, with ls-tree, cat-file and fast-import. `git
 * notes` itself would take a process for each note. */
#include "git/notes.h"

#include <fcntl.h>
#include <string.h>
#include <time.h>

#include "git/blobs.h"
#include "util/cleanup.h"
#include "util/text.h"

enum {
	NAME_MAX_LENGTH = 64
};

/* An entry is "MODE blob NAME<TAB>PATH". A note's path is its commit's name, with slashes here and there. */
static void add_entry(struct git_notes *notes, char *entry)
{
	strsep(&entry, " ");
	const char *type = strsep(&entry, " ");
	struct git_note note = { .blob = strsep(&entry, "\t") };
	note.path = entry;
	if (!note.path || !text_equal(type, "blob"))
		return;

	char commit[NAME_MAX_LENGTH + 2] = "";
	size_t length = 0, index;
	for (const char *at = note.path; *at && length <= NAME_MAX_LENGTH; at++)
		if (*at != '/')
			commit[length++] = *at;
	if (!git_is_object_name(commit))
		return;

	bool is_first = keyset_add(&notes->commits, commit, &index);
	note.commit = notes->commits.keys.items[index].bytes;
	arena_keep(&notes->arena, &note.path);
	arena_keep(&notes->arena, &note.blob);
	if (is_first)
		ARRAY_PUSH(&notes->list, note);
	else
		ARRAY_PUSH(&notes->doubles, note);
}

int git_notes_list(const struct git *git, const char *tip, struct git_notes *ret, struct diag *diag)
{
	if (!tip)
		return 0;
	AUTO_CAPTURE struct capture listing = { 0 };
	struct git_call call = { .words = WORDS("ls-tree", "-r", "-z", "--full-tree", tip) };
	TRY(git_run(git, &call, &listing, diag));

	for (char *entry = listing.out, *next; entry < listing.out + listing.out_size; entry = next) {
		next = entry + strlen(entry) + 1;
		add_entry(ret, entry);
	}
	return 0;
}

struct git_note git_notes_find(const struct git_notes *notes, const char *commit)
{
	size_t index;
	return keyset_find(&notes->commits, commit, &index) ? notes->list.items[index]
							    : (struct git_note){ .commit = commit };
}

void git_notes_free(struct git_notes *notes)
{
	array_free(&notes->list);
	array_free(&notes->doubles);
	keyset_free(&notes->commits);
	arena_free(&notes->arena);
}

int git_notes_read(const struct git *git, const struct git_note *notes, size_t count, git_note_visitor *visit,
		   void *context, struct diag *diag)
{
	AUTO_GIT_BLOBS struct git_blobs blobs = { 0 };
	for (const struct git_note *note = notes; note < notes + count; note++)
		if (note->blob)
			git_blobs_ask(&blobs, note->blob);
	TRY(git_blobs_start(&blobs, git, diag));

	for (const struct git_note *note = notes; note < notes + count; note++) {
		if (note->blob && git_blobs_next(&blobs, SIZE_MAX) < 0)
			return diag_fail(diag, -EIO, "'git fsck' checks the repository",
					 "git cannot read the note of %s", note->commit);
		TRY(visit(context, note, note->blob ? blobs.text.items : "",
			  note->blob ? blobs.text.count : 0, diag));
	}
	return 0;
}

int git_notes_draft_open(struct git_notes_draft *draft, const char *folder, const char *ref,
			 const char *parent, struct diag *diag)
{
	AUTO_FREE char *path = text_printf("%s/notes-XXXXXX", folder);
	AUTO_CLOSE int fd = mkostemp(path, O_CLOEXEC);
	if (fd < 0 || unlink(path) < 0 || !(draft->stream = fdopen(fd, "w+")))
		return diag_errno(diag, NULL, "cannot write in '%s'", folder);
	take_fd(&fd);

	fprintf(draft->stream,
		"commit %s\ncommitter perfward <perfward@invalid> %lld +0000\ndata <<END\nRecord measurements\nEND\n",
		ref, (long long)time(NULL));
	if (parent)
		fprintf(draft->stream, "from %s\n", parent);
	return 0;
}

/* fast-import's own command for notes wants the commit to be there, so they are written as plain files. */
void git_notes_draft_set(struct git_notes_draft *draft, const struct git_note *note, const char *text,
			 size_t size)
{
	if (note->path)
		fprintf(draft->stream, "M 100644 inline %s\n", note->path);
	else
		fprintf(draft->stream, "M 100644 inline %.2s/%s\n", note->commit, note->commit + 2);
	fprintf(draft->stream, "data %zu\n", size);
	fwrite(text, 1, size, draft->stream);
	fputc('\n', draft->stream);
	draft->n_changes++;
}

void git_notes_draft_remove(struct git_notes_draft *draft, const struct git_note *note)
{
	fprintf(draft->stream, "D %s\n", note->path);
	draft->n_changes++;
}

int git_notes_draft_commit(struct git_notes_draft *draft, const struct git *git, struct diag *diag)
{
	fputs("done\n", draft->stream);
	if (fflush(draft->stream) != 0 || ferror(draft->stream) ||
	    lseek(fileno(draft->stream), 0, SEEK_SET) < 0)
		return diag_errno(diag, NULL, "cannot write the notes in '%s'", git->common_dir);

	AUTO_CAPTURE struct capture import = { 0 };
	struct git_call call = {
		.words = WORDS("fast-import", "--quiet", "--done", "--force"),
		.in = SPAWN_TO(fileno(draft->stream)),
	};
	return git_run(git, &call, &import, diag);
}

void git_notes_draft_free(struct git_notes_draft *draft)
{
	fclosep(&draft->stream);
	*draft = (struct git_notes_draft){ 0 };
}
