/* amend.c: reads the message, finds where its trailers begin, and has `git commit --amend` write the new
 * one. */
#include "git/amend.h"

#include <ctype.h>
#include <string.h>

#include "util/cleanup.h"
#include "util/text.h"

/* "Signed-off-by: …" */
static bool is_trailer(const char *line)
{
	const char *end = line;
	while (isalnum((unsigned char)*end) || *end == '-')
		end++;
	return end > line && text_after_prefix(end, ": ");
}

/* The blank line before a last paragraph of trailers, or else the end of the message. */
static const char *find_trailers(const char *message)
{
	const char *gap = NULL, *end = strchr(message, '\0');
	for (const char *at = message; (at = strstr(at, "\n\n")); at++)
		gap = at;
	if (!gap)
		return end;
	for (const char *line = gap + 1; line; line = strchr(line + 1, '\n'))
		if (!is_trailer(line + 1))
			return end;
	return gap;
}

int git_head_message(const struct git *git, char **ret, struct diag *diag)
{
	AUTO_CAPTURE struct capture old = { 0 };
	struct git_call show = { .words = WORDS("rev-list", "--max-count=1", "--encoding=UTF-8",
						"--format=%B", "HEAD", "--") };
	TRY(git_run(git, &show, &old, diag));

	*ret = text_copy(text_trim(strchrnul(old.out, '\n')));
	return 0;
}

char *git_extend_message(const char *message, const char *paragraph)
{
	const char *trailers = find_trailers(message);
	return text_printf("%.*s\n\n%s%s%s", (int)(trailers - message), message, paragraph,
			   *trailers ? trailers + 1 : "", *trailers ? "\n" : "");
}

int git_amend_message(const struct git *git, const char *message, struct diag *diag)
{
	/* --only leaves out what is staged. A pre-commit hook could change the tree that was measured. */
	AUTO_CAPTURE struct capture done = { 0 };
	struct git_call amend = {
		.words = WORDS("-c", "i18n.commitEncoding=UTF-8", "commit", "--amend", "--only",
			       "--allow-empty", "--no-verify", "--quiet", "--cleanup=verbatim", "--file=-"),
		.input = message,
		.input_size = strlen(message),
	};
	return git_run(git, &amend, &done, diag);
}
