/* preload.h: what the hooks for C++ and Rust programs have in common. Each is a shared library that
 * LD_PRELOAD puts into a test, where it stands in for a few functions of the C library. It links nothing else
 * of perfward's. harness/cxx.c is the side that loads it. */
#pragma once

#include <dlfcn.h>
#include <stdbool.h>

#include "contract.h"

/* Marks a function that takes the place of the library's. */
#define STAND_IN __attribute__((visibility("default")))

/* REAL() is the function whose place was taken, and KEEP_REAL() declares where it is kept. It is looked up
 * when it is first needed, since a stand-in can be called before any constructor has run. */
#define KEEP_REAL(name) static __typeof__(name) *real_##name;
#define REAL(name)                                                                 \
	({                                                                         \
		if (!real_##name)                                                  \
			real_##name = (__typeof__(name) *)dlsym(RTLD_NEXT, #name); \
		real_##name;                                                       \
	})

/* Takes the hook and the channel out of the variables, so that the test and its children see their own. It
 * returns the hook's setting. In a program that only starts the test, such as a profiler, it changes nothing
 * and returns NULL. A hook's constructor must call it. */
const char *preload_begin(void);

/* The protocol of docs/regions.md. All of these do nothing in a forked child, or once nobody answers, and all
 * leave errno alone. Only one thread at a time may call them. */

/* "" chooses none. It does not wait for the answer, since perfward counts nothing for a case that it refuses.
 */
void channel_choose(const char *name);

/* Returns when counting is on, or off. */
void channel_count(bool on);

/* Describes the chosen case by a line, with its line feed, and does not wait for the answer. */
void channel_describe(const char *line);

/* Waits for the answers that are still due. */
void channel_finish(void);

/* Prints a line for harness/cxx.c or a harness's outcome() to find. */
void preload_print(const char *line);

/* heap.c. Brings the C library's heap into the same state, whatever the program has done with it so far. */
void heap_level(void);
