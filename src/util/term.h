/* term.h: tells what a terminal can show, and draws a line of progress on it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Whether the stream is a terminal whose cursor can be moved. */
bool term_can_draw(FILE *stream);

/* True on a terminal, unless NO_COLOR is set or TERM is dumb. FORCE_COLOR turns it on anywhere else. */
bool term_wants_colour(FILE *stream);

/* COLUMNS, else the terminal's width, else 100. */
int term_width(FILE *stream);

/* Replaces the line under the cursor of stderr with as much of the text as fits. */
void term_draw_line(const char *text);

/* One line on stderr that redraws itself, if stderr is a terminal. Start from a zeroed one. Within a stage of
 * util/stage.h, it is a step of that instead. */
struct progress {
	int64_t drawn_ns;
	bool visible;
};

/* Shows a bar for done out of total, then label; with a total of 0, the label alone. Cheap to call often. */
void progress_show(struct progress *progress, uint64_t done, uint64_t total, const char *label);

/* Erases the line. Call it before other output and at the end. */
void progress_clear(struct progress *progress);
#define AUTO_PROGRESS __attribute__((cleanup(progress_clear)))
