/* SPDX-License-Identifier: GPL-2.0-or-later */
/* python.h: makes a frame for each function that CPython runs. The interpreter is only read, so the count
 * stays what it was.
 *
 * CPython runs all code in one function of its own, the loop, which ends each bytecode with an indirect jump
 * to the next. At each such jump we look at the thread's current Python frame, and move the cursor if that is
 * another one. A script's frame has the calling script's frame as its parent, whatever lies between them, and
 * the interpreter's calls of its own code make no frames below it. */
#pragma once

#include "vgtool/internals.h"

/* Where a version of CPython keeps what we read, in bytes from the start of each structure. */
struct python_layout {
	UChar minor;
	UChar current;          /* in the thread's state: its frame, or the structure that points to that */
	Char inner;             /* in that structure, if there is one: the frame. Else -1. */
	UChar previous, code;   /* in a frame */
	UChar owner;            /* the same, or 0 if every frame is one of a script */
	UChar name, file, line; /* in a code object */
	UChar ascii, others;    /* in a string: its characters, if they are all ASCII and if they are not */
};

/* python_find.c: finds the interpreter as its code is translated. */

extern struct python {
	const struct python_layout *layout; /* NULL as long as none has been found */
	Addr start, end; /* of its code, without the PLT through which it calls libraries */
	Addr loop, loop_end;
	ULong device, inode;
} python;

/* These are safe in any case. The second is about an indirect jump. */
Bool python_is_entry(Addr address);
Bool python_is_dispatch(Addr address);

/* python_frames.c: follows each thread's stack of Python functions. The tuned part calls it in the middle of
 * the program's code. */

void python_start_thread(ThreadId tid);
void python_resume(ThreadId tid);

/* As chain_expire(). */
void python_expire(void);

/* The loop is entered with this first argument, or is about to jump to the next bytecode. */
void python_enter(Addr thread_state, Addr stack);
void python_dispatch(Addr stack);

/* python_code.c: reads the interpreter's objects, under the same restrictions. */

/* Whether the layout leads from a thread's state to a function with a name and a file. Only this function
 * makes sure that what it reads is there. */
Bool python_layout_fits(Addr thread_state);

Addr python_current_frame(Addr thread_state);

/* The frame itself or its nearest caller that runs a script's code, or 0. The second leaves the frame out. */
Addr python_real_frame(Addr frame);
Addr python_caller_of(Addr frame);

Addr python_code_of(Addr frame);

/* What stands for the function as the entry of a frame. Its record is written if this is the first time. */
Addr python_entry_of(Addr code);
