/* stage.h: tells on standard error what long work is at, and how far it has come:
 *
 *	Measuring the base 3f2a9c1: running the tests, 12 of 40 (35 s)
 *
 * A terminal gets one line that is rewritten, after a second. A log gets a plain line after ten seconds, and
 * then one a minute. So short work shows nothing. A process has one stage at a time, and while it has none
 *the other calls do nothing. Builds and suites report their own steps, so a verb only names the stage. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Ends the stage before, and starts the clock anew. Returns 0, for AUTO_STAGE. */
__attribute__((format(printf, 1, 2))) int stage_begin(const char *format, ...);
void stage_end(void);

/* `AUTO_STAGE("Explaining %s", name);` begins a stage that ends with the scope. */
static inline void stage_endp(const int *unused)
{
	(void)unused;
	stage_end();
}
#define AUTO_STAGE(...) \
	__attribute__((cleanup(stage_endp), unused)) const int stage_ = stage_begin(__VA_ARGS__)

/* Names the step within the stage, and how much of it is done. A total of 0 is unknown. Returns whether there
 * is a stage. Cheap to call often. */
bool stage_step(const char *step, uint64_t done, uint64_t total);

/* The same for a step that other processes take: each adds a byte to the file when it is done. */
void stage_step_by_file(const char *step, const char *path, uint64_t total);

/* Shows the line if that is due. interrupt_wait() calls it while it waits. Returns whether there is a stage.
 */
bool stage_tick(void);

/* Erases the line until it is next due. Call it before other output; diag_print() does. */
void stage_hide(void);

/* While this is set nothing is shown, because another program writes to our streams. */
void stage_set_muted(bool muted);
