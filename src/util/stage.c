/* stage.c: the one stage of the process. It has no timer or thread, which would disturb the programs that
 * perfward forks, so the line moves only when the work or a wait calls in. */
#include "util/stage.h"

#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <sys/stat.h>

#include "util/clock.h"
#include "util/term.h"
#include "util/text.h"

enum {
	TERMINAL_FIRST_MS = 1000,
	TERMINAL_NEXT_MS = 200,
	LOG_FIRST_MS = 10 * 1000,
	LOG_NEXT_MS = 60 * 1000,
	TEXT_MAX = 256
};

static struct {
	char name[TEXT_MAX]; /* empty while there is no stage */
	char step[TEXT_MAX];
	char file[PATH_MAX]; /* whose size is done; may be empty */
	uint64_t done, total;
	int64_t began_ns, due_ns;
	bool is_on_terminal, is_visible, is_muted;
} stage;

int stage_begin(const char *format, ...)
{
	va_list arguments;

	stage_end();
	va_start(arguments, format);
	vsnprintf(stage.name, sizeof(stage.name), format, arguments);
	va_end(arguments);
	stage.is_on_terminal = term_can_draw(stderr);
	stage.began_ns = clock_monotonic_ns();
	stage.due_ns = stage.began_ns + (stage.is_on_terminal ? TERMINAL_FIRST_MS : LOG_FIRST_MS) * NS_PER_MS;
	return 0;
}

void stage_end(void)
{
	stage_hide();
	*stage.name = *stage.step = *stage.file = '\0';
	stage.done = stage.total = 0;
}

bool stage_step(const char *step, uint64_t done, uint64_t total)
{
	snprintf(stage.step, sizeof(stage.step), "%s", step);
	*stage.file = '\0';
	stage.done = done;
	stage.total = total;
	return stage_tick();
}

void stage_step_by_file(const char *step, const char *path, uint64_t total)
{
	stage_step(step, 0, total);
	snprintf(stage.file, sizeof(stage.file), "%s", path);
}

static void show(int64_t now_ns)
{
	char count[64] = "", line[3 * TEXT_MAX], safe[sizeof(line)];
	struct stat status;

	if (*stage.file && stat(stage.file, &status) == 0)
		stage.done = status.st_size;
	if (stage.total > 0 && stage.done <= stage.total)
		snprintf(count, sizeof(count), ", %" PRIu64 " of %" PRIu64 " done", stage.done, stage.total);
	else if (stage.done > 0)
		snprintf(count, sizeof(count), ", %" PRIu64 " done", stage.done);
	snprintf(line, sizeof(line), "%s%s%s%s (%" PRId64 " s)", stage.name, *stage.step ? ": " : "",
		 stage.step, count, (int64_t)((now_ns - stage.began_ns) / NS_PER_SECOND));
	if (stage.is_on_terminal)
		term_draw_line(line);
	else
		fprintf(stderr, "%s\n", text_escape(safe, sizeof(safe), line));
	stage.is_visible = stage.is_on_terminal;
}

bool stage_tick(void)
{
	if (!*stage.name)
		return false;

	int64_t now_ns = clock_monotonic_ns();
	if (now_ns >= stage.due_ns && !stage.is_muted) {
		stage.due_ns = now_ns + (stage.is_on_terminal ? TERMINAL_NEXT_MS : LOG_NEXT_MS) * NS_PER_MS;
		show(now_ns);
	}
	return true;
}

void stage_hide(void)
{
	if (stage.is_visible)
		term_draw_line("");
	stage.is_visible = false;
}

void stage_set_muted(bool muted)
{
	stage_hide();
	stage.is_muted = muted;
}
