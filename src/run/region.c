/* region.c: the two pipes of the control protocol, and the words that come through them. The command waits
 * for an acknowledgement of each word, so it gets one even after the counter has failed. */
#include "run/region.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <string.h>

#include "util/cleanup.h"
#include "util/clock.h"
#include "util/text.h"

enum {
	LAST_READS = 16,           /* which empty a full pipe */
	AWAKE_NS = 50 * 1000,      /* after a line */
	AWAY_NS = 5 * 1000 * 1000, /* from the caller, who passes signals on */
};

/* perf sends the NUL too, and clients count on five bytes. */
static const char ACK[] = "ack\n", NAK[] = "nak\n";

int region_channel_open(struct region_channel *channel, struct diag *diag)
{
	*channel = (struct region_channel){ { -1, -1 }, { -1, -1 } };
	if (pipe2(channel->control, O_CLOEXEC) < 0 || pipe2(channel->ack, O_CLOEXEC) < 0)
		return diag_errno(diag, NULL, "cannot make the pipes for --region or --cases");
	/* A command that never reads its acks must not stall us. */
	fcntl(channel->ack[1], F_SETFL, O_NONBLOCK);
	return 0;
}

void region_channel_close(struct region_channel *channel)
{
	if (channel->control[0] == 0)
		return;
	for (int end = 0; end < 2; end++) {
		closep(&channel->control[end]);
		closep(&channel->ack[end]);
	}
}

static bool has_bytes(int fd)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, 0) > 0;
}

static void drain(int fd)
{
	char bytes[PIPE_BUF];
	while (has_bytes(fd) && read(fd, bytes, sizeof(bytes)) > 0)
		continue;
}

void regions_begin(struct regions *regions)
{
	regions->current = regions->request->regions ? &regions->cases->unnamed : NULL;
	drain(regions->channel->control[0]);
	drain(regions->channel->ack[0]);
}

static void bear(struct regions *regions, int result)
{
	if (result >= 0)
		return;
	regions->error = result;
	regions->counter = NULL;
}

static void start_clocks(struct regions *regions)
{
	if (regions->since_ns)
		return;
	if (regions->cpu_clock)
		regions->cpu_since_ns = cpu_clock_read_ns(regions->cpu_clock);
	regions->since_ns = clock_monotonic_ns();
}

static void stop_clocks(struct regions *regions)
{
	if (!regions->since_ns)
		return;
	regions->current->wall_ns += clock_monotonic_ns() - regions->since_ns;
	regions->since_ns = 0;

	if (regions->cpu_clock)
		regions->current->cpu_ns += cpu_clock_read_ns(regions->cpu_clock) - regions->cpu_since_ns;
}

/* The counter hears of each line that switches, even to the state that it is in: the exact one has been left
 * a mark for it, which must not be taken for that of a later line. */
static void toggle(struct regions *regions, bool on)
{
	if (!on)
		stop_clocks(regions);
	if (regions->counter)
		bear(regions, regions->counter->kind->toggle(regions->counter, on, &regions->diag));
	if (on)
		start_clocks(regions);
	regions->has_counted |= on;
	regions->opened |= on && regions->current == &regions->cases->unnamed;
}

/* Switches counting off, and gives the current case what has been counted for it. */
static void split(struct regions *regions)
{
	toggle(regions, false);
	if (regions->has_counted)
		bear(regions,
		     case_tallies_split(regions->cases, regions->current, regions->counter, &regions->diag));
	regions->has_counted = false;
}

/* Until the command speaks of cases, it is counted as a whole. */
static void begin_cases(struct regions *regions)
{
	struct counter *counter = regions->counter;

	regions->cases->has_begun = true;
	if (counter && !counter->kind->split)
		bear(regions, diag_fail(&regions->diag, -ENOTSUP, counter_hint_beyond_cachegrind(),
					"the %s counter cannot count cases", counter->kind->name));
	if (regions->current)
		return;
	regions->current = &regions->cases->unwanted;
	regions->has_counted = true;
}

/* A backslash stands before each backslash of a name, and before the letter n for a line feed. */
static char *unescape(char *name)
{
	char *end = name;

	for (const char *next = name; *next; next++) {
		bool is_escaped = *next == '\\' && (next[1] == '\\' || next[1] == 'n');
		next += is_escaped;
		*end++ = is_escaped && *next == 'n' ? '\n' : *next;
	}
	*end = '\0';
	return name;
}

static void announce_case(const struct regions *regions)
{
	if (regions->counter && regions->counter->kind->choose)
		regions->counter->kind->choose(regions->counter,
					       case_tallies_number(regions->cases, regions->current),
					       case_tallies_attribute(regions->cases, regions->current));
}

/* Returns whether the case is wanted. */
static bool choose_case(struct regions *regions, char *name)
{
	struct case_tallies *cases = regions->cases;

	if (!cases->has_begun)
		begin_cases(regions);
	regions->has_cut_case |= regions->since_ns && regions->current != &cases->unnamed;
	regions->is_claimed &= *name != '\0';
	split(regions);
	if (*name || regions->is_line_damaged)
		regions->current = case_tallies_choose(cases, unescape(name), !regions->is_line_damaged);
	else
		regions->current = regions->request->regions ? &cases->unnamed : &cases->unwanted;
	announce_case(regions);
	return (!*name && !regions->is_line_damaged) || regions->current != &cases->unwanted;
}

/* A pipe does not tell who has written to it. But of two who take turns at it without a claim, sooner or
 * later one finds counting on already, or finds that the other has ended its case. */
static void obey_switch(struct regions *regions, bool on)
{
	bool is_on = regions->since_ns != 0;

	if (on ? is_on && regions->current != &regions->cases->unnamed : !is_on && regions->has_cut_case)
		regions->cases->has_clash = true;
	toggle(regions, on);
}

static void describe_case(struct case_tally *tally, const char *line)
{
	static const char *const outcomes[] = {
		[CASE_PASSED] = "passed", [CASE_FAILED] = "failed", [CASE_SKIPPED] = "skipped"
	};
	const char *number = text_after_prefix(line, "iterations ");
	quantity iterations;

	if (number && number_parse(number, &iterations) >= 0 && iterations > 0)
		tally->iterations += iterations;
	for (size_t i = CASE_PASSED; i < LENGTH(outcomes); i++)
		if (text_equal(line, outcomes[i]))
			tally->outcome = i;
}

/* Forgets what the current case has counted so far. With a new number, it loses its blocks of the heap too.
 */
static void discard(struct regions *regions)
{
	if (regions->current == &regions->cases->unnamed)
		return;
	split(regions);
	*regions->current = (struct case_tally){ .outcome = regions->current->outcome };
	announce_case(regions);
}

static void claim(struct regions *regions)
{
	regions->cases->has_clash |= regions->is_claimed;
	regions->is_claimed = true;
}

static const char *answer_line(struct regions *regions)
{
	char *name = regions->request->cases ? (char *)text_after_prefix(regions->line, "case") : NULL;

	if (name && (!*name || *name == ' '))
		return choose_case(regions, name + !!*name) ? ACK : NAK;

	const char *word = text_trim(regions->line);
	if (!*word)
		return NULL;
	if (regions->current && (text_equal(word, "enable") || text_equal(word, "disable")))
		obey_switch(regions, text_equal(word, "enable"));
	else if (regions->request->cases && text_equal(word, "claim"))
		claim(regions);
	else if (regions->current && text_equal(word, "discard"))
		discard(regions);
	else if (regions->current && !regions->is_line_damaged)
		describe_case(regions->current, word);
	/* As in perf, every other word is acknowledged as well. */
	return ACK;
}

/* The write fails only if acks go unread. */
static void send_answers(struct regions *regions)
{
	size_t size = regions->answers_size;

	regions->answers_size = 0;
	if (size > 0 && write(regions->channel->ack[1], regions->answers, size) < 0)
		return;
}

static void obey(struct regions *regions)
{
	const char *answer = answer_line(regions);

	regions->length = 0;
	regions->line[0] = '\0';
	regions->is_line_damaged = false;
	if (!answer)
		return;
	if (regions->answers_size + sizeof(ACK) > sizeof(regions->answers))
		send_answers(regions);
	memcpy(regions->answers + regions->answers_size, answer, sizeof(ACK));
	regions->answers_size += sizeof(ACK);
}

/* For perf a NUL ends a word too. To end a name there would make one case of two. */
static void take_byte(struct regions *regions, char byte)
{
	if (byte == '\n' ||
	    (!byte && !(regions->request->cases && text_after_prefix(regions->line, "case ")))) {
		obey(regions);
	} else if (!byte || regions->length == sizeof(regions->line) - 1) {
		regions->is_line_damaged = true;
	} else {
		regions->line[regions->length++] = byte;
		regions->line[regions->length] = '\0';
	}
}

static void serve_once(struct regions *regions)
{
	char bytes[PIPE_BUF];
	ssize_t size = read(regions->channel->control[0], bytes, sizeof(bytes));
	bool was_on = regions->since_ns != 0;

	for (ssize_t i = 0; i < size; i++) {
		/* Whoever has written this has not waited for counting to be on. */
		bool has_opened_case =
			!was_on && regions->since_ns && regions->current != &regions->cases->unnamed;
		regions->cases->has_clash |= has_opened_case && bytes[i] != '\0' && bytes[i] != '\n';
		was_on &= regions->since_ns != 0;
		take_byte(regions, bytes[i]);
	}
	/* perf also takes a word without its newline. */
	if (text_equal(regions->line, "enable") || text_equal(regions->line, "disable"))
		obey(regions);
	send_answers(regions);
}

/* Small cases follow each other faster than a process falls asleep and wakes. So we stay awake for a moment,
 * but only under a counter that our use of a core cannot disturb. */
void regions_serve(void *context)
{
	struct regions *regions = context;
	int64_t start_ns = clock_monotonic_ns(), served_ns = start_ns;

	serve_once(regions);
	if (!regions->cases->has_begun || !regions->counter || !regions->counter->kind->slows)
		return;
	for (int64_t now_ns;
	     (now_ns = clock_monotonic_ns()) - served_ns < AWAKE_NS && now_ns - start_ns < AWAY_NS;) {
		if (has_bytes(regions->channel->control[0])) {
			serve_once(regions);
			served_ns = clock_monotonic_ns();
		} else {
			sched_yield();
		}
	}
}

void regions_end(struct regions *regions)
{
	/* A process that the command has left behind may go on writing. */
	for (int i = 0; i < LAST_READS && has_bytes(regions->channel->control[0]); i++)
		serve_once(regions);
	if (!regions->cases->has_begun) {
		stop_clocks(regions);
		return;
	}
	if (regions->since_ns) {
		regions->current->is_left_open = true;
		if (regions->current->outcome == CASE_PASSED)
			regions->current->outcome = CASE_UNTOLD;
	}
	if (regions->has_counted)
		split(regions);
}
