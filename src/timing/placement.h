/* placement.h: moves the code of the two sides about in physical memory. A file keeps the pages that it got
 * when it was written or first read, and which pages those are decides what collides in the caches. Two
 * copies of one program can so differ by several percent in every pair. Once the pages are drawn anew for
 * each round, that is only noise. */
#pragma once

#include <sys/types.h>

#include "util/keyset.h"

/* Adds the parts of files that a process runs as code to a set, each as "OFFSET SIZE PATH". Those that are
 * new are also written to the descriptor, with a NUL after each. */
void placement_look_at(pid_t pid, struct keyset *seen, int report);

/* Adds all that was written to such a descriptor to a set. */
void placement_collect(int report, struct keyset *code);

/* Drops the code that only one of two sets has from the kernel's cache, and reads it back in a random order.
 * Files in a file system that lives in memory stay where they are. */
void placement_shuffle(const struct keyset *one, const struct keyset *other);
