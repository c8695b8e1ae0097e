/* tree.c: finds the members of a tree afresh for each signal, from the parents that /proc shows. */
#include "process/tree.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>

#include "util/array.h"
#include "util/cleanup.h"

enum {
	FIELD_STATE = 3,
	FIELD_PARENT = 4,
	FIELD_REAPED_USER = 16,
	FIELD_REAPED_SYSTEM = 17,
	FIELD_THREADS = 20,
	FIELD_START = 22,
	MAX_FREEZE_ROUNDS = 100,
	MAX_FORKS_IN_A_TICK = 1024, /* a longer step back is the pids wrapping around */
};

struct process {
	pid_t pid;
	pid_t parent;
	uint64_t start;
	uint64_t reaped_ticks;
	char state;
	bool alive;
	bool member;
};
typedef ARRAY(struct process) process_list;

static bool read_process(pid_t pid, struct process *ret)
{
	char text[1024];
	snprintf(text, sizeof(text), "/proc/%d/stat", pid);
	AUTO_CLOSE int fd = open(text, O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? -1 : read(fd, text, sizeof(text) - 1);
	if (size <= 0)
		return false;
	text[size] = '\0';

	/* The second field is the program's name in brackets, and may hold anything. */
	char *rest = strrchr(text, ')');
	const char *fields[FIELD_START + 1];
	strsep(&rest, " ");
	for (int field = FIELD_STATE; field <= FIELD_START; field++)
		if (!(fields[field] = strsep(&rest, " ")))
			return false;

	*ret = (struct process){
		.pid = pid,
		.parent = (pid_t)strtol(fields[FIELD_PARENT], NULL, 10),
		.start = strtoull(fields[FIELD_START], NULL, 10),
		.reaped_ticks = strtoull(fields[FIELD_REAPED_USER], NULL, 10) +
				strtoull(fields[FIELD_REAPED_SYSTEM], NULL, 10),
		.state = *fields[FIELD_STATE],
		/* A process whose first thread has left shows as a zombie. */
		.alive = *fields[FIELD_STATE] != 'Z' || strtol(fields[FIELD_THREADS], NULL, 10) > 1,
	};
	return true;
}

struct tree_birth tree_birth_of(pid_t pid)
{
	struct process process;
	if (!read_process(pid, &process))
		return (struct tree_birth){ 0 };
	return (struct tree_birth){ process.start, pid };
}

static struct tree_member describe(const struct process *process)
{
	return (struct tree_member){ process->parent, process->state, process->alive, process->reaped_ticks };
}

bool tree_look_at(pid_t id, struct tree_member *ret)
{
	struct process process;
	if (!read_process(id, &process))
		return false;
	*ret = describe(&process);
	return true;
}

pid_t tree_newest_id(void)
{
	char line[128] = "";
	AUTO_CLOSE int fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
	if (fd < 0 || read(fd, line, sizeof(line) - 1) <= 0)
		return 0;
	return (pid_t)strtol(strrchr(line, ' ') ?: "", NULL, 10);
}

bool tree_is_stopped(pid_t pid)
{
	struct process process;
	return read_process(pid, &process) && process.state == 'T';
}

static int compare_pids(const void *a, const void *b)
{
	return ((const struct process *)a)->pid - ((const struct process *)b)->pid;
}

static bool is_older(const struct process *process, struct tree_birth birth)
{
	if (process->start != birth.ticks)
		return process->start < birth.ticks;
	return process->pid < birth.pid && birth.pid - process->pid < MAX_FORKS_IN_A_TICK;
}

static bool is_left_out(const struct process_tree *tree, const struct process *process)
{
	for (size_t i = 0; i < LENGTH(tree->spared); i++)
		if (process->pid == tree->spared[i])
			return true;
	return is_older(process, tree->since) || process->pid == getpid();
}

/* Lists as many processes as memory allows, by pid. A lack of memory must not end us here, since the command
 * is still running. */
static void list_candidates(const struct process_tree *tree, process_list *ret)
{
	AUTO_CLOSEDIR DIR *folder = opendir("/proc");

	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		struct process process;
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
		if (pid <= 0 || !read_process(pid, &process) || is_left_out(tree, &process))
			continue;
		struct process *grown = reallocarray(ret->items, ret->count + 1, sizeof(process));
		if (!grown)
			break;
		ret->items = grown;
		ret->items[ret->count++] = process;
	}
	ARRAY_SORT(ret, compare_pids);
}

static bool is_member(const struct process_tree *tree, const process_list *all, const struct process *process)
{
	if (process->pid == tree->root || process->parent == tree->root)
		return true;
	const struct process key = { .pid = process->parent };
	const struct process *parent = bsearch(&key, all->items, all->count, sizeof(key), compare_pids);
	return parent && parent->member;
}

size_t tree_visit(const struct process_tree *tree,
		  bool (*visit)(void *context, pid_t pid, const struct tree_member *member), void *context)
{
	AUTO_ARRAY process_list all = { 0 };
	size_t count = 0;

	list_candidates(tree, &all);
	/* Pids wrap around, so a child can come before its parent. */
	for (bool grew = true; grew;) {
		grew = false;
		ARRAY_FOREACH(process, &all) {
			if (process->member || !is_member(tree, &all, process))
				continue;
			process->member = grew = true;

			const struct tree_member member = describe(process);
			count += visit(context, process->pid, &member);
		}
	}
	return count;
}

static bool send_signal(void *signal_number, pid_t pid, const struct tree_member *member)
{
	return member->is_alive && kill(pid, *(const int *)signal_number) == 0;
}

size_t tree_signal(const struct process_tree *tree, int signal_number)
{
	return tree_visit(tree, send_signal, &signal_number);
}

void tree_kill(const struct process_tree *tree)
{
	/* Killing a parent would hide a child that it has just forked, so all are stopped first. */
	size_t before = 0;
	for (int round = 0; round < MAX_FREEZE_ROUNDS; round++) {
		size_t stopped = tree_signal(tree, SIGSTOP);
		if (stopped == before)
			break;
		before = stopped;
	}
	tree_signal(tree, SIGKILL);
}
