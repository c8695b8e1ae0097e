/* sharing.h: the options --pull and --push, which the verbs that judge have in common. What they say goes to
 * stderr, so that it stays out of the report. */
#pragma once

#include "check_options.h"
#include "sync/pull.h"
#include "sync/push.h"

struct sharing {
	bool pull;
	bool push;
	bool must_push;
	struct push_options to; /* its remote serves both ways */
};

/* Both fill a struct sharing. */
extern const struct option_spec pull_option_specs[];
extern const struct option_spec push_option_specs[];

/* Fills a struct push_options. */
extern const struct option_spec ghc_option_specs[];

/* Replaces a remote that is NULL with PERFWARD_REMOTE, or that of perfward.ini, if there is one. */
int sharing_choose_remote(struct project *project, const struct config_options *options, const char **remote,
			  struct diag *diag);

/* With --pull, fetches the runs, and the commit that rev names unless that is NULL. */
int sharing_pull(struct sharing *sharing, struct project *project, const struct config_options *config,
		 const char *rev, struct diag *diag);

/* Finds the base, and points the options at it. With --pull it fetches what that needs, and else it fetches
 * as far as the request says. */
int sharing_find_base(const struct sharing *sharing, struct project *project, struct check_options *options,
		      struct base_request request, struct base *ret, struct diag *diag);

/* With --pull, deepens a shallow clone until the revision's runs can be judged as in a whole one. Without
 * it, a base that may fetch has the clone deepened as far as itself, if that can be done. */
int sharing_deepen(const struct sharing *sharing, struct project *project,
		   const struct check_options *options, const struct check_selection *selection,
		   struct diag *diag);

/* With --push, sends the runs. Takes and returns what the verb would return otherwise. */
int sharing_push(const struct sharing *sharing, const struct project *project, int result, struct diag *diag);
