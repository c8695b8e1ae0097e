/* git.c: starts git as a child with its output captured, and makes one line of our own out of its complaints.
 * Finding the repository is in discover.c. */
#include "git/git.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "util/text.h"

int git_start(const struct git *git, const struct git_call *call, struct capture *capture, struct diag *diag)
{
	AUTO_ARRAY string_list argv = { 0 };
	AUTO_ARRAY string_list env = { 0 };

	string_list_add(&argv, "git");
	string_list_extend(&argv, call->words);
	string_list_extend(&env, WORDS("LC_ALL=C", "GIT_OPTIONAL_LOCKS=0", "GIT_FLUSH=0"));
	if (git->env)
		string_list_extend(&env, git->env);
	if (call->env)
		string_list_extend(&env, call->env);

	struct spawn spawn = {
		.argv = argv.items, .env = env.items, .cwd = git->root, .in = call->in, .out = call->out
	};
	int result = capture_start(capture, &spawn, call->input, call->input_size, diag);
	if (result == -ENOENT)
		diag_hint(diag, "install git, or set PERFWARD_COMMIT to the commit's full name");
	return result < 0 ? -EIO : 0;
}

int git_finish(const struct git_call *call, struct capture *capture, struct diag *diag)
{
	TRY(capture_finish(capture, diag));
	if (capture->status == 0 || call->may_fail)
		return 0;

	/* A message of ours is one line. */
	for (char *at = capture->err; (at = strpbrk(at, "\n\r\t"));)
		*at = ' ';
	const char *const *verb = call->words;
	while (text_equal(*verb, "-c"))
		verb += 2;
	return diag_fail(diag, -EIO, NULL, "git %s failed with status %d: %s", *verb, capture->status,
			 capture->err);
}

int git_run(const struct git *git, const struct git_call *call, struct capture *capture, struct diag *diag)
{
	TRY(git_start(git, call, capture, diag));
	return git_finish(call, capture, diag);
}

bool git_is_object_name(const char *text)
{
	size_t length = strspn(text, "0123456789abcdef");
	return text[length] == '\0' && (length == 40 || length == 64);
}

int git_shown_length(const char *commit)
{
	return git_is_object_name(commit) ? GIT_SHORT_LENGTH : (int)strlen(commit);
}

bool git_is_shallow(const struct git *git)
{
	char path[PATH_MAX];
	snprintf(path, sizeof(path), "%s/shallow", git->common_dir);
	return access(path, F_OK) == 0;
}
