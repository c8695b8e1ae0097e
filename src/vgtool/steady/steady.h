/* SPDX-License-Identifier: GPL-2.0-or-later */
/* steady.h: where the rest of the tool hands over to the files of this folder. They hold still what would
 * make the same code give another count: random bytes, the clock, the order of threads and the number of
 * cores. Unless perfward has asked for that, they only record which of those the command has met. */
#pragma once

#include "vgtool/handoff/steady.h"
#include "vgtool/internals.h"

/* The parts that are held still, as enum steady_part. */
extern UInt steady_parts;

/* The first is called as soon as the ledger is there, and the second once the program has been loaded. */
void steady_read_request(void);
void steady_start(void);
void steady_start_thread(ThreadId tid);
void steady_after_fork(ThreadId tid); /* in the child, once it has its slot */

/* For each system call. The first may answer it, and else the other two stand around Valgrind's turn. */
void steady_before_call(ThreadId tid, UInt number, const UWord *args);
void steady_enter_call(ThreadId tid, UInt number, const UWord *args);
void steady_after_call(ThreadId tid, UInt number, const UWord *args, SysRes result);
void steady_note_opened(Int fd, const HChar *path, UWord flags);

/* The thread is about to wait for perfward, perhaps after a line that starts to count a case. */
void steady_await_answer(ThreadId tid, Bool opens_case);

/* Makes a statement that reads the CPU's counter or random numbers call a function of ours instead. */
void steady_correct(IRStmt *statement);
