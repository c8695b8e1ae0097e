/* links.c: takes a remote's address apart, and puts a web address together from its host and path alone. A
 * page is passed around, and an address may hold a token, so one that is not fully understood gives no link.
 */
#include "history/links.h"

#include <ctype.h>
#include <string.h>

#include "git/remote.h"
#include "util/text.h"

#define DIGITS "0123456789"
#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyz-._" DIGITS

/* The first row whose glob matches the host says what follows the project's address. The last is what most
 * forges understand. */
static const struct layout {
	const char *host;
	struct links paths;
} layouts[] = {
	{ "*github*",
	  { "/commit/{commit}", "/compare/{since}...{commit}", "/blob/{commit}/{file}#L{line}" } },
	{ "*gitlab*",
	  { "/-/commit/{commit}", "/-/compare/{since}...{commit}", "/-/blob/{commit}/{file}#L{line}" } },
	{ "codeberg.org",
	  { "/commit/{commit}", "/compare/{since}...{commit}", "/src/commit/{commit}/{file}#L{line}" } },
	{ "bitbucket.org", { "/commits/{commit}", NULL, "/src/{commit}/{file}#lines-{line}" } },
	{ "*.googlesource.com", { "/+/{commit}", "/+log/{since}..{commit}", "/+/{commit}/{file}#{line}" } },
	{ "*", { "/commit/{commit}" } },
};

/* Hosts that serve ssh for another, and the names that people give a host in ssh's settings. */
static const struct {
	const char *glob, *web;
} ssh_hosts[] = {
	{ "ssh.github.com", "github.com" },          { "github.com-*", "github.com" },
	{ "altssh.gitlab.com", "gitlab.com" },       { "gitlab.com-*", "gitlab.com" },
	{ "altssh.bitbucket.org", "bitbucket.org" }, { "ssh.dev.azure.com", "dev.azure.com" },
};

struct address {
	const char *web_scheme; /* NULL unless it is an address of the web itself */
	const char *host;       /* in lower case */
	const char *port;       /* with its colon, or "" */
	const char *path;       /* without the slash before it */
};

/* Reads "[USER@]HOST[:PORT]". */
static bool parse_authority(char *text, struct arena *arena, struct address *ret)
{
	char *host = strrchr(text, '@');
	host = host ? host + 1 : text;
	for (char *c = host; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	size_t length = strspn(host, HOST_CHARACTERS);
	ret->host = arena_strndup(arena, host, length);
	ret->port = host + length;
	return length > 0 &&
	       (!*ret->port || (*ret->port == ':' && !ret->port[1 + strspn(ret->port + 1, DIGITS)]));
}

/* Reads "SCHEME://AUTHORITY/PATH", or "AUTHORITY:PATH" as for scp. */
static bool parse_address(const char *text, struct arena *arena, struct address *ret)
{
	const char *slashes = strstr(text, "://");
	const char *scheme = slashes ? arena_strndup(arena, text, slashes - text) : "ssh";
	const char *start = slashes ? slashes + strlen("://") : text;
	const char *end = start + strcspn(start, slashes ? "/" : ":/");

	*ret = (struct address){ text_matches_any(WORDS("http", "https"), scheme) ? scheme : NULL };
	if (!ret->web_scheme && !text_matches_any(WORDS("ssh", "git", "git+ssh", "ssh+git"), scheme))
		return false;
	if (!slashes && *end != ':')
		return false;

	/* A password with a slash in it would seem to be part of the path. */
	ret->path = end + strspn(end, ":/");
	return !strchr(ret->path, '@') &&
	       parse_authority(arena_strndup(arena, start, end - start), arena, ret);
}

/* Turns an address for ssh or git's own protocol into that of the web. A name without a dot is mostly one
 * that only ssh's settings know. */
static bool move_to_web(struct address *address, struct arena *arena)
{
	for (size_t i = 0; i < LENGTH(ssh_hosts); i++)
		if (text_matches(ssh_hosts[i].glob, address->host))
			address->host = ssh_hosts[i].web;
	address->web_scheme = "https";
	address->port = "";

	const char *project = text_after_prefix(address->path, "v3/");
	const char *name = project ? strrchr(project, '/') : NULL;
	if (name && text_equal(address->host, "dev.azure.com"))
		address->path = arena_printf(arena, "%.*s/_git%s", (int)(name - project), project, name);
	return strchr(address->host, '.');
}

static const char *join_address(const struct address *address, struct arena *arena)
{
	return arena_printf(arena, "%s://%s%s/%s", address->web_scheme, address->host, address->port,
			    address->path);
}

static struct links links_at(struct address address, struct arena *arena)
{
	char *path = arena_strndup(arena, address.path, strcspn(address.path, "?#"));
	while (text_ends_with(path, "/"))
		*strrchr(path, '/') = '\0';
	if (text_ends_with(path, ".git"))
		*strrchr(path, '.') = '\0';
	address.path = path;

	const struct layout *layout = layouts;
	while (!text_matches(layout->host, address.host))
		layout++;
	struct links links = layout->paths;
	const char **patterns[] = { &links.commit, &links.range, &links.line };
	for (size_t i = 0; i < LENGTH(patterns); i++)
		if (*patterns[i])
			*patterns[i] =
				arena_printf(arena, "%s%s", join_address(&address, arena), *patterns[i]);
	return links;
}

/* The message leaves the address out, as it may hold a token. */
static int take_given(const char *given, struct arena *arena, struct links *ret, struct diag *diag)
{
	struct address address;
	if (text_equal(given, "none"))
		return 0;
	if (!parse_address(given, arena, &address) || !address.web_scheme)
		return diag_fail(diag, -EINVAL,
				 "give the project's page, an address with {commit} in it, or 'none'",
				 "--forge-url needs an address of the form http[s]://HOST/PATH");
	*ret = strstr(address.path, "{commit}") ? (struct links){ join_address(&address, arena) }
						: links_at(address, arena);
	return 0;
}

/* remote is NULL for that of the branch. */
static int ask_remote(const struct git *git, const char *remote, struct arena *arena, struct links *ret,
		      struct diag *diag)
{
	AUTO_CAPTURE struct capture answer = { 0 };
	struct git_call call = { .words = WORDS("ls-remote", "--get-url", remote), .may_fail = true };
	struct address address;
	TRY(git_run(git, &call, &answer, diag));
	if (answer.status == 0 && parse_address(text_trim(answer.out), arena, &address) &&
	    (address.web_scheme || move_to_web(&address, arena)))
		*ret = links_at(address, arena);
	return 0;
}

int links_find(const struct git *git, const char *given, struct arena *arena, struct links *ret,
	       struct diag *diag)
{
	*ret = (struct links){ 0 };
	if (given)
		return take_given(given, arena, ret, diag);
	if (!git)
		return 0;
	TRY(ask_remote(git, GIT_DEFAULT_REMOTE, arena, ret, diag));
	return ret->commit ? 0 : ask_remote(git, NULL, arena, ret, diag);
}
