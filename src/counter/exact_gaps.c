/* exact_gaps.c: a process that Valgrind cannot run says nothing of its end, nor of its children, which may
 * outlive it. But we adopt all orphans, so they stay in our tree, where a process that is counted is known by
 * having the tool as its program. */
#include "counter/exact_gaps.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "process/tree.h"

struct search {
	struct stat tool, own;
	pid_t found;
};

/* /proc may hide a process of another user's. */
static bool is_alive(pid_t pid)
{
	struct tree_member member;

	return tree_look_at(pid, &member) ? member.is_alive : kill(pid, 0) == 0 || errno != ESRCH;
}

static bool runs(pid_t pid, const struct stat *program)
{
	char link[32];
	struct stat status;

	snprintf(link, sizeof(link), "/proc/%d/exe", pid);
	return stat(link, &status) == 0 && status.st_dev == program->st_dev &&
	       status.st_ino == program->st_ino;
}

static bool is_uncounted(void *context, pid_t pid, const struct tree_member *member)
{
	struct search *search = context;
	bool is_guard = member->parent == getpid() && runs(pid, &search->own);

	if (!member->is_alive || is_guard || runs(pid, &search->tool))
		return false;
	search->found = pid;
	return true;
}

void gaps_forget_ended(struct gap_watch *watch, const struct handoff *handoff)
{
	struct ledger *ledger = handoff->ledger;
	uint32_t n_gaps = __atomic_load_n(&ledger->n_gaps, __ATOMIC_SEQ_CST);
	struct search search = { 0 };

	if (n_gaps == 0 || (watch->uncounted && is_alive(watch->uncounted)))
		return;
	for (uint32_t i = 0; i < n_gaps && i < LEDGER_GAPS; i++)
		if (ledger->gap_pids[i] <= 0 || is_alive(ledger->gap_pids[i]))
			return;
	if (stat(handoff->tool, &search.tool) < 0 || stat("/proc/self/exe", &search.own) < 0)
		return;
	tree_visit(&(struct process_tree){ .root = getpid() }, is_uncounted, &search);
	watch->uncounted = search.found;
	if (!search.found)
		__atomic_compare_exchange_n(&ledger->n_gaps, &n_gaps, 0, false, __ATOMIC_SEQ_CST,
					    __ATOMIC_SEQ_CST);
}
