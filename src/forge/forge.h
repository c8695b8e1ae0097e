/* forge.h: a forge is a service that hosts requests, such as GitHub. This describes what differs between
 * their APIs, and finds from a CI job's variables which request the job is for.
 *
 * To add a forge, write its file and list it in FORGE_KINDS. */
#pragma once

#include <stdint.h>

#include "util/arena.h"
#include "util/json.h"

struct forge;

/* Each is a struct forge_kind forge_NAME. */
#define FORGE_KINDS(X) X(github) X(gitlab)

/* "github|gitlab" */
#define FORGE_BAR_AND_NAME(name) "|" #name
#define FORGE_NAMES (&FORGE_KINDS(FORGE_BAR_AND_NAME)[1])

/* What the user says. Whatever is left zeroed comes from the job's variables. */
struct forge_options {
	const char *service; /* one of FORGE_NAMES */
	const char *api;
	const char *repository;
	int request;
	const char *head;
	const char *token_file;
	const char *author; /* the name under which the token posts */
	double wait_s;      /* for rate limits and other passing failures, in all */
};

/* What a job is for. Text is NULL where it is not known. */
struct forge_job {
	const char *api; /* without a slash at its end */
	const char *repository;
	int request;       /* 0 if it is not known */
	const char *head;  /* the request's newest commit when the job was started */
	const char *built; /* the commit that the job was given, which may be a test merge */
	int64_t pipeline;  /* the number of the pipeline or workflow run, which grows with time; or 0 */
	const char *page;  /* the address of that, for people */
	bool is_of_push;   /* to a branch or tag, and so of no request */

	/* Set if the job follows another's, and knows the request only by where its head lies. */
	const char *head_repository, *head_branch;
};

/* A request as it is now. */
struct forge_request {
	const char *head;
	const char *test_merge;
};

struct forge_kind {
	const char *name;  /* as --service takes it */
	const char *title; /* for people */

	const char *const *signs;           /* variables of which a job there has at least one */
	const char *const *token_variables; /* the first that is set counts */
	const char *api_variable, *repository_variable;
	const char *token_advice; /* what a token needs in order to comment */

	const char *token_header;  /* up to the token itself */
	const char *other_headers; /* whole lines */
	const char *rate_prefix;   /* of the headers "…Remaining" and "…Reset" */

	const char *update_method;
	const char *list_query; /* for the oldest comments first, in large pages */
	const char *author_key, *login_key;
	const char *job_author; /* who posts with a token that may not ask who it is; may be NULL */

	/* Fills in all that the variables say, but for the address of the API. */
	void (*read_job)(struct forge_job *job, struct arena *arena);

	/* Paths below the API's address. That of the comments takes an id of 0. */
	const char *(*request_path)(const struct forge_job *job, struct arena *arena);
	const char *(*comment_path)(const struct forge_job *job, int64_t id, struct arena *arena);

	/* The result borrows from json. */
	struct forge_request (*read_request)(const json_t *json);

	/* For a job with a head_repository. Returns the number of the open request that has its head, or 0.
	 */
	int (*find_request)(struct forge *forge, struct diag *diag);
};

/* Start from a zeroed one. */
struct forge {
	const struct forge_kind *kind; /* NULL outside a job, unless the options name one */
	struct forge_job job;
	const char *token;
	const char *author;
	double wait_left_s;
	struct arena arena;
};

/* Fills in what the options and the variables say, without any call. It takes the tokens of all forges out of
 * our own variables, so that no program which is started later gets one. */
int forge_open(struct forge *forge, const struct forge_options *options, struct diag *diag);

/* Fails, and says what to give, unless all is known that a comment needs. */
int forge_check(const struct forge *forge, struct diag *diag);

void forge_close(struct forge *forge);
#define AUTO_FORGE __attribute__((cleanup(forge_close)))

/* For the kinds: the positive number that all of text is, or 0. text may be NULL. */
int64_t forge_number(const char *text, int64_t most);
