/* resolver.c: keeps `git cat-file --batch-check` running, and sends it one question at a time. The answers
 * are remembered, as a file names the same commits again and again. */
#include "git/resolver.h"

#include <ctype.h>
#include <string.h>
#include <sys/socket.h>

#include "util/cleanup.h"
#include "util/text.h"

/* A socket rather than pipes, since sending to a git that has died must not raise SIGPIPE. */
static int start(struct git_resolver *resolver, struct diag *diag)
{
	AUTO_ARRAY string_list env = { 0 };
	string_list_extend(&env, WORDS("LC_ALL=C", "GIT_NO_LAZY_FETCH=1", "GIT_FLUSH=1"));
	if (resolver->git->env)
		string_list_extend(&env, resolver->git->env);

	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return diag_errno(diag, NULL, "cannot make a channel to git");
	AUTO_CLOSE int ours = ends[0];
	AUTO_CLOSE int theirs = ends[1];
	resolver->channel = MEMORY_CHECK(fdopen(ours, "r"));
	take_fd(&ours);

	struct spawn spawn = {
		.argv = WORDS("git", "cat-file", "--batch-check=%(objectname)"),
		.env = env.items,
		.cwd = resolver->git->root,
		.in = SPAWN_TO(theirs),
		.out = SPAWN_TO(theirs),
	};
	return spawn_start(&spawn, &resolver->pid, diag);
}

/* Leaves *ret NULL if rev names nothing of that type. */
static int ask(struct git_resolver *resolver, const char *rev, const char *type, const char **ret,
	       struct diag *diag)
{
	if (!resolver->channel)
		TRY(start(resolver, diag));
	AUTO_FREE char *question = text_printf("%s^{%s}\n", rev, type);

	AUTO_FREE char *answer = NULL;
	size_t size = 0;
	if (send(fileno(resolver->channel), question, strlen(question), MSG_NOSIGNAL) !=
		    (ssize_t)strlen(question) ||
	    getline(&answer, &size, resolver->channel) < 0)
		return diag_fail(diag, -EIO, "`git rev-parse` on it says why", "git cannot look up '%.100s'",
				 rev);
	*ret = git_is_object_name(text_trim(answer)) ? answer : NULL;
	arena_keep(&resolver->arena, ret);
	return 0;
}

static int resolve(struct git_resolver *resolver, const char *rev, struct revision *ret, struct diag *diag)
{
	/* A full name is asked about too: it may be a tag's. */
	if (!strpbrk(rev, "\r\n"))
		TRY(ask(resolver, rev, "commit", &ret->commit, diag));
	if (ret->commit)
		return ask(resolver, ret->commit, "tree", &ret->tree, diag);

	char *name = arena_strdup(&resolver->arena, rev);
	for (char *at = name; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	if (!git_is_object_name(name))
		return diag_fail(diag, -ENOENT, "fetch that commit, or write its full name",
				 "'%.100s' does not name one commit of this repository", rev);
	ret->commit = name;
	return 0;
}

int git_resolver_find(struct git_resolver *resolver, const char *rev, struct revision *ret, struct diag *diag)
{
	size_t index;
	if (!keyset_find(&resolver->revs, rev, &index)) {
		struct revision revision = { 0 };
		TRY(resolve(resolver, rev, &revision, diag));
		keyset_add(&resolver->revs, rev, &index);
		ARRAY_PUSH(&resolver->revisions, revision);
	}
	ret->commit = resolver->revisions.items[index].commit;
	ret->tree = resolver->revisions.items[index].tree;
	return 0;
}

void git_resolver_close(struct git_resolver *resolver)
{
	struct diag ignored;

	fclosep(&resolver->channel);
	if (resolver->pid > 0)
		spawn_wait(resolver->pid, &ignored);
	keyset_free(&resolver->revs);
	array_free(&resolver->revisions);
	arena_free(&resolver->arena);
}
