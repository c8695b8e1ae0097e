/* forge.c: flags win over a job's variables. No address of an API is built in, so that a token never goes to
 * a host which nobody has named. */
#include "forge/forge.h"

#include <ctype.h>
#include <string.h>

#include "forge/http.h"
#include "util/file.h"
#include "util/text.h"

enum {
	DEFAULT_WAIT_S = 180,
	TOKEN_MAX_BYTES = 16 << 10
};

#define DECLARE(name) extern const struct forge_kind forge_##name;
FORGE_KINDS(DECLARE)

#define ADDRESS(name) &forge_##name,
static const struct forge_kind *const kinds[] = { FORGE_KINDS(ADDRESS) };

int64_t forge_number(const char *text, int64_t most)
{
	quantity number;
	bool is_digits = text && !text[strspn(text, "0123456789")];
	return is_digits && number_parse(text, &number) == 0 && number <= most ? (int64_t)number : 0;
}

static const char *first_variable(const char *const *names)
{
	for (; *names; names++)
		if (text_getenv(*names))
			return text_getenv(*names);
	return NULL;
}

static const struct forge_kind *find_kind(const char *name)
{
	for (size_t i = 0; i < LENGTH(kinds); i++)
		if (name ? text_equal(name, kinds[i]->name) : first_variable(kinds[i]->signs) != NULL)
			return kinds[i];
	return NULL;
}

static int take_token(struct forge *forge, const char *path, struct diag *diag)
{
	AUTO_FREE char *text = NULL;
	if (path)
		TRY(file_read(path, TOKEN_MAX_BYTES, &text, NULL, diag));
	const char *token = text ?: forge->kind ? first_variable(forge->kind->token_variables) : NULL;
	forge->token = text_trim(text_after_bom(arena_strdup(&forge->arena, token ?: "")));

	for (size_t i = 0; i < LENGTH(kinds); i++)
		for (const char *const *name = kinds[i]->token_variables; *name; name++)
			unsetenv(*name);
	return 0;
}

int forge_open(struct forge *forge, const struct forge_options *options, struct diag *diag)
{
	struct forge_job *job = &forge->job;

	forge->kind = find_kind(options->service);
	forge->author = options->author;
	forge->wait_left_s = options->wait_s > 0 ? options->wait_s : DEFAULT_WAIT_S;
	TRY(take_token(forge, options->token_file, diag));
	if (!forge->kind)
		return 0;

	forge->kind->read_job(job, &forge->arena);

	/* What the job knows of its own request says nothing about another. */
	if (options->request && options->request != job->request && !job->head_repository)
		job->head = job->built = NULL;
	job->request = options->request ?: job->request;
	job->repository = options->repository ?: job->repository;
	job->head = options->head ?: job->head;

	char *api = arena_strdup(&forge->arena, options->api ?: text_getenv(forge->kind->api_variable) ?: "");
	while (text_ends_with(api, "/"))
		api[strlen(api) - 1] = '\0';
	job->api = api;
	return 0;
}

static bool is_one_word(const char *text)
{
	while (isgraph((unsigned char)*text))
		text++;
	return !*text;
}

int forge_check(const struct forge *forge, struct diag *diag)
{
	const struct forge_kind *kind = forge->kind;
	const struct forge_job *job = &forge->job;

	if (!kind)
		return diag_fail(
			diag, -EINVAL,
			"give --service, --api, --repository and --request; --dry-run needs none of them",
			"this is not a job of GitHub's or GitLab's, so there is nowhere to post");
	if (!*job->api)
		return diag_fail(diag, -EINVAL, NULL,
				 "the address of %s's API is not known: set %s, or give --api", kind->title,
				 kind->api_variable);
	/* It is not shown, since it may hold a password. */
	if (http_origin_length(job->api) == 0 || strpbrk(job->api, "?#"))
		return diag_fail(diag, -EINVAL, "write it as https://HOST/PATH, without a user or a query",
				 "the address of %s's API is malformed", kind->title);
	if (!job->repository)
		return diag_fail(diag, -EINVAL, NULL,
				 "the repository is not known: set %s, or give --repository",
				 kind->repository_variable);
	if (!job->request && !job->head_repository)
		return diag_fail(diag, -EINVAL,
				 "run it in the job of a pull or merge request, or give --request",
				 "the request is not known");
	if (!*forge->token)
		return diag_fail(diag, -EINVAL, kind->token_advice,
				 "there is no token: set %s, or give --token-file", kind->token_variables[0]);
	if (!is_one_word(forge->token))
		return diag_fail(diag, -EINVAL, NULL, "the token has a blank or a control character in it");
	return 0;
}

void forge_close(struct forge *forge)
{
	arena_free(&forge->arena);
}
