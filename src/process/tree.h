/* tree.h: signals a process and all that descends from it, whatever group or session they have moved to. This
 * is how a timeout or a guard ends a command with everything that it started. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* When a process started. The clock is coarse, so pids give the order within one tick. */
struct tree_birth {
	uint64_t ticks;
	pid_t pid;
};

/* The descendants of root, and root itself unless it is the caller. */
struct process_tree {
	pid_t root;
	struct tree_birth since; /* processes that started earlier are left out, with their descendants */
	pid_t spared[3];         /* left out in the same way; 0 for none */
};

/* Zeroed if the process is gone. */
struct tree_birth tree_birth_of(pid_t pid);

struct tree_member {
	pid_t parent;
	char state; /* the letter that ps shows */
	bool is_alive;
	uint64_t reaped_ticks; /* the CPU time of the children that it has waited for, in the unit of times()
				*/
};

/* Looks at a process or a thread. Returns false if it is gone. */
bool tree_look_at(pid_t id, struct tree_member *ret);

/* The id of the newest process or thread, or 0 if the kernel does not tell. Ids are handed out in order, so
 * trying those since an earlier call, up to TREE_MOST_NEW_IDS, finds new members cheaply. */
pid_t tree_newest_id(void);
enum {
	TREE_MOST_NEW_IDS = 1000
};

bool tree_is_stopped(pid_t pid);

/* Visits each member, zombies too, and returns how often visit() has said yes. */
size_t tree_visit(const struct process_tree *tree,
		  bool (*visit)(void *context, pid_t pid, const struct tree_member *member), void *context);

/* Returns the number of living members. Signal 0 only counts them. */
size_t tree_signal(const struct process_tree *tree, int signal_number);

/* Kills every member, even of a tree that keeps forking. */
void tree_kill(const struct process_tree *tree);
