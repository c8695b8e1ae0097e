/* term.c: needs no terminfo: any terminal but a dumb one is taken to know the ANSI sequences. */
#include "util/term.h"

#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/number.h"
#include "util/stage.h"
#include "util/text.h"

enum {
	BAR_CELLS = 20,
	REDRAW_MS = 50,
	DEFAULT_WIDTH = 100,
	LEAST_WIDTH = 20,
	GREATEST_WIDTH = 1000
};

bool term_can_draw(FILE *stream)
{
	return isatty(fileno(stream)) && !text_equal(text_getenv("TERM"), "dumb");
}

bool term_wants_colour(FILE *stream)
{
	const char *force = text_getenv("FORCE_COLOR");
	return !text_getenv("NO_COLOR") && (force ? !text_equal(force, "0") : term_can_draw(stream));
}

int term_width(FILE *stream)
{
	quantity width;
	struct winsize size;

	if (number_parse(text_getenv("COLUMNS") ?: "", &width) < 0)
		width = ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col
										     : DEFAULT_WIDTH;
	return (int)MAX(LEAST_WIDTH, MIN(width, GREATEST_WIDTH));
}

void term_draw_line(const char *text)
{
	char line[GREATEST_WIDTH];
	fprintf(stderr, "\r%s\033[K", text_escape(line, term_width(stderr), text));
}

void progress_show(struct progress *progress, uint64_t done, uint64_t total, const char *label)
{
	if (stage_step(label, done, total))
		return;

	int64_t now = clock_monotonic_ns();
	if (progress->drawn_ns && now - progress->drawn_ns < REDRAW_MS * NS_PER_MS)
		return;
	progress->drawn_ns = now;
	if (!term_can_draw(stderr))
		return;

	char line[GREATEST_WIDTH];
	int used = 0;
	if (total > 0) {
		double share = (double)MIN(done, total) / (double)total;
		used = snprintf(line, sizeof(line), "[%-*.*s] %3d%% ", BAR_CELLS, (int)(share * BAR_CELLS),
				"####################", (int)(share * 100));
	}
	snprintf(line + used, sizeof(line) - used, "%s", label);
	term_draw_line(line);
	progress->visible = true;
}

void progress_clear(struct progress *progress)
{
	stage_hide();
	if (progress->visible)
		term_draw_line("");
	*progress = (struct progress){ 0 };
}
