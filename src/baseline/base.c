/* base.c: a target can have several tips: the local branch, its copy on each remote, and a commit that the CI
 * service names. Any of them may be stale, which only makes its merge base older, so the newest merge base
 * with any of them is taken. */
#include "baseline/base.h"

#include <string.h>

#include "baseline/service.h"
#include "git/history.h"
#include "git/shallow.h"
#include "util/cleanup.h"
#include "util/text.h"

#define HEADS "refs/heads/"
#define REMOTES "refs/remotes/"
#define COPIES "refs/perfward/branches/" /* what we have fetched, laid out as under REMOTES */

struct finder {
	const struct git *git;
	const struct revision *revision;
	const struct base_request *request;
	struct arena *arena;
	struct service service;
	bool may_fetch;

	git_refs *refs;
	ARRAY(struct git_remote) sources; /* that the target can be fetched from, once they are needed */
	const char *only_place; /* in a fork: the upstream's id, as no other copy of the target counts */
	string_list tips;
	struct diag fetch_failure;
};

static void finder_free(struct finder *finder)
{
	array_free(&finder->sources);
	array_free(&finder->tips);
}

static int list_refs(struct finder *finder, struct diag *diag)
{
	return git_list_refs(finder->git, WORDS(HEADS, REMOTES, COPIES), finder->arena, finder->refs, diag);
}

static void add_source(struct finder *finder, const char *name, bool must_be_set_up)
{
	struct git_remote remote;
	struct diag ignored;
	if (!name || (must_be_set_up && git_remote_require(finder->git, name, &ignored) < 0) ||
	    git_remote_open(finder->git, name, finder->arena, &remote, &ignored) < 0)
		return;
	ARRAY_FOREACH(source, &finder->sources)
		if (text_equal(source->id, remote.id))
			return;
	ARRAY_PUSH(&finder->sources, remote);
}

/* origin comes first, since the revision's own history is there. */
static void list_sources(struct finder *finder)
{
	const struct service *service = &finder->service;
	if (finder->sources.count > 0)
		return;
	add_source(finder, GIT_DEFAULT_REMOTE, true);

	struct git_remote fork;
	bool is_in_fork = service->upstream && finder->sources.count > 0;
	if (is_in_fork && service->fork)
		is_in_fork = git_remote_open(finder->git, service->fork, finder->arena, &fork,
					     &finder->fetch_failure) >= 0 &&
			     git_remotes_are_one(&fork, finder->sources.items);
	if (is_in_fork) {
		add_source(finder, service->upstream, false);
		finder->only_place = finder->sources.items[finder->sources.count - 1].id;
		arena_keep(finder->arena, &finder->only_place);
		return;
	}
	add_source(finder, finder->request->remote, false);
	add_source(finder, "upstream", true);
}

static int set_ref(const struct finder *finder, const char *const *words, struct diag *diag)
{
	AUTO_CAPTURE struct capture output = { 0 };
	return git_run(finder->git, &(struct git_call){ .words = words }, &output, diag);
}

static const char *copy_of(const struct finder *finder, const struct git_remote *source, const char *branch)
{
	return arena_printf(finder->arena, COPIES "%s/%s", source->id, branch);
}

/* Copies a source's branch or, if that is NULL, its default one, and those that match the globs, which may be
 * NULL. Fetching a commit that a shallow clone has already would cut off what lies behind it. */
static int fetch_branches(struct finder *finder, const struct git_remote *source, const char *branch,
			  const char *const *globs, struct diag *diag)
{
	AUTO_ARRAY git_remote_branches all = { 0 };
	AUTO_ARRAY string_list refspecs = { 0 };
	struct git_remote_branch found;
	TRY(git_remote_find_branch(source, branch, finder->arena, &found, diag));
	if (!found.name)
		return 0;
	ARRAY_PUSH(&all, found);
	if (globs)
		TRY(git_remote_list_branches(source, globs, finder->arena, &all, diag));

	ARRAY_FOREACH(one, &all) {
		const char *copy = copy_of(finder, source, one->name);
		if (git_has_commit(finder->git, one->commit))
			TRY(set_ref(finder, WORDS("update-ref", copy, one->commit), diag));
		else
			words_add(&refspecs, finder->arena, "+" HEADS "%s:%s", one->name, copy);
	}
	if (refspecs.count > 0)
		TRY(git_remote_fetch(source, WORDS(git_is_shallow(finder->git) ? "--depth=1" : NULL),
				     refspecs.items, diag));
	return branch ? 0
		      : set_ref(finder,
				WORDS("symbolic-ref", copy_of(finder, source, "HEAD"),
				      copy_of(finder, source, found.name)),
				diag);
}

/* A source that fails leaves the others, and what the clone has. */
static int fetch_target(struct finder *finder, const char *branch, const char *const *globs,
			struct diag *diag)
{
	list_sources(finder);
	ARRAY_FOREACH(source, &finder->sources)
		if (!finder->only_place || text_equal(source->id, finder->only_place))
			fetch_branches(finder, source, branch, globs, &finder->fetch_failure);
	return list_refs(finder, diag);
}

/* The branch that a ref is a remote's copy of; NULL if it is none, or that remote is someone else's. */
static const char *copied_branch(const struct finder *finder, const char *ref)
{
	const char *rest = text_after_prefix(ref, COPIES);
	if (finder->only_place && !(rest && text_after_prefix(rest, finder->only_place)))
		return NULL;
	if (rest)
		return strchr(rest, '/') ? strchr(rest, '/') + 1 : NULL;

	rest = text_after_prefix(ref, REMOTES);
	for (const char *const *remote = WORDS(GIT_DEFAULT_REMOTE, "upstream", finder->request->remote);
	     rest && *remote; remote++)
		if (text_below_folder(rest, *remote) && rest[strlen(*remote)])
			return rest + strlen(*remote) + 1;
	return NULL;
}

static const char *recorded_default(const struct finder *finder)
{
	ARRAY_FOREACH(ref, finder->refs)
		if (*ref->target && text_equal(copied_branch(finder, ref->name), "HEAD"))
			return copied_branch(finder, ref->target);
	return NULL;
}

/* git records a remote's default branch when it clones, but not when a remote is added. */
static const char *guessed_default(const struct finder *finder)
{
	const char *guess = NULL;
	ARRAY_FOREACH(ref, finder->refs) {
		const char *branch = copied_branch(finder, ref->name);
		if (!text_matches_any(WORDS("main", "master", "trunk", "develop"), branch))
			continue;
		if (guess && !text_equal(guess, branch))
			return NULL;
		guess = branch;
	}
	return guess;
}

/* A branch that was cut from a release is nearer to that than to the default branch, so with_trunks adds the
 * tips of all trunks. A request's own branch may have the name of its target. */
static void list_tips(struct finder *finder, const char *branch, bool with_trunks)
{
	const char *const *trunks =
		with_trunks && finder->request->trunks ? finder->request->trunks : WORDS(NULL);
	const char *landmark = finder->request->into ? NULL : finder->service.landmark;

	finder->tips.count = 0;
	if (landmark && git_has_commit(finder->git, landmark))
		string_list_add(&finder->tips, landmark);
	for (int local = 0; local <= 1 && !(local && finder->service.into && finder->tips.count > 0);
	     local++) {
		ARRAY_FOREACH(ref, finder->refs) {
			const char *name = local ? text_after_prefix(ref->name, HEADS)
						 : copied_branch(finder, ref->name);
			if ((text_equal(name, branch) || text_matches_any(trunks, name)) &&
			    !(ref->is_checked_out && finder->tips.count > 0) &&
			    !string_list_contains(&finder->tips, ref->commit))
				string_list_add(&finder->tips, ref->commit);
		}
	}
}

/* Whether history that a shallow clone lacks could hold a newer merge base. Returns 1 or 0. */
static int is_in_doubt(const struct finder *finder, const char *found, struct diag *diag)
{
	if (!git_is_shallow(finder->git) || text_equal(found, finder->revision->commit))
		return 0;
	int cut = found ? git_span_is_cut(finder->git, finder->revision->commit, found, diag) : 1;
	ARRAY_FOREACH(tip, &finder->tips)
		cut = cut ?: git_span_is_cut(finder->git, *tip, found, diag);
	return cut;
}

/* Returns whether the edge has moved. */
static bool deepen(struct finder *finder, size_t count)
{
	AUTO_ARRAY string_list all = { 0 };
	bool has_moved = false;
	string_list_add(&all, finder->revision->commit);
	string_list_extend(&all, finder->tips.items);

	/* Where there are several sources, none need have every tip. */
	list_sources(finder);
	if (finder->sources.count == 1)
		return git_deepen(finder->sources.items, all.items, count, &finder->fetch_failure) > 0;
	ARRAY_FOREACH(source, &finder->sources)
		ARRAY_FOREACH(tip, &all)
			has_moved |= git_deepen(source, WORDS(*tip), count, &finder->fetch_failure) > 0;
	return has_moved;
}

/* Gives NULL if there is none, or none that the clone shows. Returns 1 if it is in doubt, else 0. */
static int find_merge_base(struct finder *finder, const char **ret, struct diag *diag)
{
	for (size_t count = GIT_FIRST_DEEPENING;; count *= GIT_DEEPENING_GROWTH) {
		TRY(git_merge_base(finder->git, finder->revision->commit, finder->tips.items, finder->arena,
				   ret, diag));
		int doubt = is_in_doubt(finder, *ret, diag);
		if (doubt <= 0 || !finder->may_fetch || count > GIT_LAST_DEEPENING)
			return doubt;
		if (!deepen(finder, count))
			return *finder->fetch_failure.cause != '\0';
	}
}

/* A fork's copy of the target may be the request itself, and a request may have been merged since its job
 * first ran. Returns 1 if some tips were dropped for having the revision, and others are left. */
static int drop_tips_with_revision(struct finder *finder, struct diag *diag)
{
	AUTO_ARRAY string_list kept = { 0 };
	ARRAY_FOREACH(tip, &finder->tips) {
		const char *shared;
		TRY(git_merge_base(finder->git, finder->revision->commit, WORDS(*tip), finder->arena, &shared,
				   diag));
		if (!text_equal(shared, finder->revision->commit))
			string_list_add(&kept, *tip);
	}
	if (kept.count == 0)
		return 0;
	finder->tips.count = 0;
	string_list_extend(&finder->tips, kept.items);
	return 1;
}

static const char *hint_for_lack(const struct finder *finder)
{
	if (*finder->fetch_failure.cause)
		return arena_strdup(finder->arena, finder->fetch_failure.cause);
	return finder->may_fetch ? "name the branch that it goes into with --into"
				 : "add --pull, which fetches what is needed";
}

/* The tips are listed. Leaves ret->commit NULL if they share nothing with the revision. */
static int take_merge_base(struct finder *finder, const char *target, struct base *ret, struct diag *diag)
{
	const char *head = finder->revision->commit;
	int doubt = find_merge_base(finder, &ret->commit, diag);
	TRY(doubt);
	if (finder->service.into && !finder->service.is_queue && text_equal(ret->commit, head)) {
		int dropped = drop_tips_with_revision(finder, diag);
		TRY(dropped);
		TRY(doubt = dropped ? find_merge_base(finder, &ret->commit, diag) : 0);
	}

	struct git_parents parents = { 0 };
	if (!ret->commit && doubt)
		TRY(git_named_parents(finder->git, head, finder->arena, &parents, diag));
	if (parents.first && string_list_contains(&finder->tips, parents.first)) {
		ret->commit = parents.first;
		ret->is_first_parent = true;
	} else if (doubt) {
		ret->trouble = arena_printf(
			finder->arena,
			"this shallow clone does not reach far enough to show the merge base with %s",
			target);
		ret->hint = hint_for_lack(finder);
	} else if (!ret->commit) {
		ret->trouble = arena_printf(finder->arena, "this revision shares no commit with %s", target);
	}
	ret->why = arena_printf(finder->arena, "the merge base with %s", target);
	ret->is_request = !finder->service.is_queue;
	return 0;
}

static int find_against(struct finder *finder, struct base *ret, struct diag *diag)
{
	struct revision named;
	TRY(git_resolve(finder->git, finder->request->against, finder->arena, &named, diag));
	string_list_add(&finder->tips, named.commit);
	finder->service = (struct service){ 0 };
	TRY(take_merge_base(finder, finder->request->against, ret, diag));
	ret->commit = ret->commit ?: named.commit;
	if (text_equal(ret->commit, named.commit))
		ret->why = "which --against names";
	return 0;
}

/* For a revision without a request. Gives its target or else, as NULL, the reason why it has none. */
static int find_default_target(struct finder *finder, const char **ret, const char **ret_why,
			       struct diag *diag)
{
	const struct service *service = &finder->service;
	const char *branch = service->branch;
	ARRAY_FOREACH(ref, finder->refs)
		if (!branch && ref->is_checked_out && !finder->request->is_elsewhere)
			branch = text_after_prefix(ref->name, HEADS);

	bool is_trunk = service->is_protected ||
			(finder->request->trunks && text_matches_any(finder->request->trunks, branch));
	const char *target = service->default_branch ?: recorded_default(finder);
	if (!is_trunk && !service->is_tag && finder->may_fetch && !(target && text_equal(branch, target))) {
		TRY(fetch_target(finder, target, finder->request->trunks, diag));
		target = target ?: recorded_default(finder);
	}
	target = target ?: guessed_default(finder);

	if (service->is_tag)
		*ret_why = "this is a tag";
	else if (is_trunk || (target && text_equal(branch, target)))
		*ret_why = arena_printf(finder->arena, "%s is a trunk", branch ?: "this branch");
	else if (!target)
		*ret_why = "no branch is known that this one goes into";
	*ret = *ret_why ? NULL : target;
	return 0;
}

/* Lists the tips of a target that the user or the service has named. */
static int find_named_target(struct finder *finder, const char *target, struct diag *diag)
{
	const char *branch = text_after_prefix(target, HEADS) ?: text_after_prefix(target, GIT_DEFAULT_REMOTE "/") ?: target;
	const char *landmark = finder->service.landmark;
	struct revision named;

	if (finder->service.upstream)
		list_sources(finder);
	if (finder->may_fetch)
		TRY(fetch_target(finder, branch, NULL, diag));
	list_tips(finder, branch, false);
	if (finder->tips.count > 0)
		return 0;

	if (finder->request->into) {
		int result = git_resolve(finder->git, target, finder->arena, &named, diag);
		if (result == -ENOENT)
			diag_set(diag, hint_for_lack(finder), "--into: there is no branch '%s'", target);
		TRY(result);
		string_list_add(&finder->tips, named.commit);
	} else if (finder->may_fetch && landmark && git_is_object_name(landmark) &&
		   finder->sources.count > 0) {
		git_remote_fetch(finder->sources.items,
				 WORDS(git_is_shallow(finder->git) ? "--depth=1" : NULL), WORDS(landmark),
				 &finder->fetch_failure);
		list_tips(finder, branch, false);
	}
	return 0;
}

static int find_by_target(struct finder *finder, struct base *ret, struct diag *diag)
{
	const char *target = finder->request->into ?: finder->service.into;
	if (finder->refs->count == 0)
		TRY(list_refs(finder, diag));
	if (target) {
		TRY(find_named_target(finder, target, diag));
	} else {
		TRY(find_default_target(finder, &target, &ret->why, diag));
		if (!target)
			return 0;
		list_tips(finder, target, false);
		size_t n_tips = finder->tips.count;
		list_tips(finder, target, true);
		if (finder->tips.count > n_tips)
			target = "the nearest trunk";
	}

	if (finder->tips.count == 0) {
		ret->trouble = arena_printf(
			finder->arena, "this clone lacks %s, the branch that the revision goes into", target);
		ret->hint = hint_for_lack(finder);
	} else {
		TRY(take_merge_base(finder, target, ret, diag));
	}
	if (!ret->commit)
		*ret = (struct base){ NULL, "the merge base is not known", ret->trouble, ret->hint };
	else if (text_equal(ret->commit, finder->revision->commit) && !finder->revision->changes)
		*ret = (struct base){ .why = arena_printf(finder->arena, "this commit is on %s",
							  finder->request->trunks ? "a trunk" : target) };
	return 0;
}

static int find(struct finder *finder, struct base *ret, struct diag *diag)
{
	if (finder->request->against)
		return find_against(finder, ret, diag);
	struct git_parents parents = { 0 };
	if (finder->service.is_test_merge && !finder->request->into)
		TRY(git_named_parents(finder->git, finder->revision->commit, finder->arena, &parents, diag));
	if (!parents.is_merge)
		return find_by_target(finder, ret, diag);

	ret->commit = parents.first;
	ret->why = arena_printf(finder->arena, "the commit of %s that %s merged the request into",
				finder->service.into ?: "the target", finder->service.name);
	ret->is_first_parent = ret->is_request = true;
	return 0;
}

int base_find(const struct git *git, const struct revision *revision, const struct base_request *request,
	      struct arena *arena, struct base *ret, struct diag *diag)
{
	AUTO_ARRAY git_refs refs = { 0 };
	AUTO(finder_free)
	struct finder finder = { git, revision, request, arena,
				 request->is_elsewhere ? (struct service){ 0 }
						       : service_read(revision->commit, arena) };
	finder.refs = request->refs ?: &refs;
	bool is_needed = finder.service.name || text_getenv("CI") ||
			 ((request->into || request->against) && git_is_shallow(git));
	finder.may_fetch =
		request->fetch == BASE_FETCH_ALWAYS || (request->fetch == BASE_FETCH_IN_CI && is_needed);

	*ret = (struct base){ 0 };
	TRY(find(&finder, ret, diag));
	ret->may_fetch = finder.may_fetch;
	return 0;
}
