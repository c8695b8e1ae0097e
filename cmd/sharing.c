/* sharing.c: joins syncing to judging. A shallow clone is deepened in growing amounts for as long as the
 * judge says that it lacks history, and a push that fails never hides a failed verdict. */
#include "sharing.h"

#include "git/remote.h"
#include "git/shallow.h"
#include "sync/exchange.h"
#include "util/text.h"

const struct option_spec pull_option_specs[] = {
	{ "pull", 0, NULL, "first pull the runs, and as much history as a shallow clone lacks",
	  OPTION_FIELD(struct sharing, pull) },
	{ "remote", 0, "REMOTE", "where the notes are (origin)", OPTION_FIELD(struct sharing, to.remote),
	  .env = "PERFWARD_REMOTE" },
	{ 0 },
};

const struct option_spec push_option_specs[] = {
	{ "push", 0, NULL, "push the runs at the end; a remote that refuses them is a warning",
	  OPTION_FIELD(struct sharing, push) },
	{ "must-push", 0, NULL, "as --push, but a refusal is an error",
	  OPTION_FIELD(struct sharing, must_push) },
	{ 0 },
};

const struct option_spec ghc_option_specs[] = {
	{ "ghc", 0, "REF", "when pushing, also write this one of GHC's notes refs",
	  OPTION_FIELD(struct push_options, ghc), .choices = PUSH_GHC_CHOICES },
	{ 0 },
};

int sharing_choose_remote(struct project *project, const struct config_options *options, const char **remote,
			  struct diag *diag)
{
	AUTO_CONFIG struct config config = { 0 };
	TRY(config_load(&config, options, project->root, diag));
	*remote = *remote ?: text_getenv("PERFWARD_REMOTE");
	if (*remote || !config.settings.remote || !project->git)
		return 0;
	TRY(git_remote_require(project->git, config.settings.remote, diag));
	*remote = config.settings.remote;
	arena_keep(&project->arena, remote);
	return 0;
}

int sharing_pull(struct sharing *sharing, struct project *project, const struct config_options *config,
		 const char *rev, struct diag *diag)
{
	if (sharing->pull || sharing->push || sharing->must_push)
		TRY(sharing_choose_remote(project, config, &sharing->to.remote, diag));
	if (!sharing->pull)
		return 0;
	TRY(pull(project, &(struct pull_options){ .remote = sharing->to.remote }, stderr, diag));
	return pull_commit(project, sharing->to.remote, rev, diag);
}

int sharing_find_base(const struct sharing *sharing, struct project *project, struct check_options *options,
		      struct base_request request, struct base *ret, struct diag *diag)
{
	/* For its lock: git moves a shallow clone's edge for one fetch at a time. */
	AUTO_EXCHANGE struct exchange exchange = { 0 };
	if (sharing->pull) {
		TRY(exchange_open(&exchange, project, diag));
		request.fetch = BASE_FETCH_ALWAYS;
	}
	request.remote = sharing->to.remote;
	options->base = ret;
	return check_find_base(project, options, request, ret, diag);
}

int sharing_deepen(const struct sharing *sharing, struct project *project,
		   const struct check_options *options, const struct check_selection *selection,
		   struct diag *diag)
{
	int more = options->base->may_fetch || sharing->pull;
	for (size_t count = GIT_FIRST_DEEPENING; more > 0 && count <= GIT_LAST_DEEPENING;
	     count *= GIT_DEEPENING_GROWTH) {
		const char *start = NULL;
		TRY(more = check_lacks_history(project, options, selection, !sharing->pull, &start, diag));
		if (more > 0)
			more = pull_history(project, sharing->to.remote,
					    WORDS(project->revision.commit, start), count, diag);
	}
	if (more < 0 && !sharing->pull)
		diag_print(diag);
	return more < 0 && sharing->pull ? more : 0;
}

int sharing_push(const struct sharing *sharing, const struct project *project, int result, struct diag *diag)
{
	if (!sharing->push && !sharing->must_push)
		return result;

	struct diag failure = { 0 };
	fflush(stdout);
	int pushed = push(project, &sharing->to, stderr, &failure);
	if (pushed >= 0)
		return result;
	if (result != 0 || (pushed == PUSH_REFUSED && !sharing->must_push)) {
		diag_print(&failure);
		return result;
	}
	*diag = failure;
	return pushed;
}
