/* region.c: the two pipes of the control protocol, and the words that come through them. The command waits
 * for an acknowledgement of each word, so it gets one even after the counter has failed. */
#include "run/region.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>

#include "util/cleanup.h"
#include "util/clock.h"
#include "util/text.h"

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

static void drain(int fd)
{
	char bytes[PIPE_BUF];
	while (poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, 0) > 0 &&
	       read(fd, bytes, sizeof(bytes)) > 0)
		continue;
}

void regions_begin(struct regions *regions, const struct region_channel *channel, struct counter *counter,
		   const struct counter_request *request, struct case_tallies *cases)
{
	*regions = (struct regions){
		.channel = channel, .counter = counter, .request = request, .cases = cases
	};
	regions->current = request->regions ? &cases->unnamed : NULL;
	drain(channel->control[0]);
	drain(channel->ack[0]);
}

static void bear(struct regions *regions, int result)
{
	if (result >= 0)
		return;
	regions->error = result;
	regions->counter = NULL;
}

static void stop_clock(struct regions *regions)
{
	if (regions->since_ns)
		regions->current->wall_ns += clock_monotonic_ns() - regions->since_ns;
	regions->since_ns = 0;
	regions->wall_ns = regions->cases->unnamed.wall_ns;
}

static void toggle(struct regions *regions, bool on)
{
	if (!on)
		stop_clock(regions);
	if (regions->counter)
		bear(regions, regions->counter->kind->toggle(regions->counter, on, &regions->diag));
	if (on && !regions->since_ns)
		regions->since_ns = clock_monotonic_ns();
	regions->has_counted |= on;
	regions->opened |= on && regions->current == &regions->cases->unnamed;
}

/* Gives the current case what has been counted for it. */
static void split(struct regions *regions)
{
	if (!regions->has_counted)
		return;
	toggle(regions, false);
	regions->has_counted = false;
	bear(regions, case_tallies_split(regions->cases, regions->current, regions->counter, &regions->diag));
}

/* Until the command speaks of cases, it is counted as a whole. */
static void begin_cases(struct regions *regions)
{
	struct counter *counter = regions->counter;

	regions->cases->has_begun = true;
	if (counter && !counter->kind->split)
		bear(regions, diag_fail(&regions->diag, -ENOTSUP, counter_hint_beyond_cachegrind(),
					"the %s counter cannot count cases", counter->kind->name));
	if (regions->request->regions)
		return;
	regions->current = &regions->cases->unnamed;
	regions->has_counted = true;
	split(regions);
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

/* Returns whether the case is wanted. */
static bool choose_case(struct regions *regions, char *name)
{
	struct case_tallies *cases = regions->cases;

	if (!cases->has_begun)
		begin_cases(regions);
	split(regions);
	if (cases->items.count >= CASES_MAX && regions->counter)
		bear(regions, diag_fail(&regions->diag, -E2BIG, NULL,
					"the command has named more than %d cases", CASES_MAX));
	if (!*name)
		regions->current = regions->request->regions ? &cases->unnamed : NULL;
	else
		regions->current =
			cases->items.count < CASES_MAX ? case_tallies_find(cases, unescape(name)) : NULL;
	return !*name || regions->current;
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

/* Forgets what the current case has counted so far. */
static void discard(struct regions *regions)
{
	split(regions);
	*regions->current = (struct case_tally){ .outcome = regions->current->outcome };
}

static void obey(struct regions *regions)
{
	regions->line[regions->length] = '\0';
	regions->length = 0;

	const char *answer = ACK;
	char *name = regions->request->cases ? (char *)text_after_prefix(regions->line, "case") : NULL;
	const char *word = name ? regions->line : text_trim(regions->line);
	if (!*word)
		return;
	if (name && (!*name || *name == ' '))
		answer = choose_case(regions, name + !!*name) ? ACK : NAK;
	else if (regions->current && (text_equal(word, "enable") || text_equal(word, "disable")))
		toggle(regions, text_equal(word, "enable"));
	else if (regions->current && regions->cases->has_begun && text_equal(word, "discard"))
		discard(regions);
	else if (regions->current)
		describe_case(regions->current, word);
	/* As in perf, every other word is acknowledged as well. The write fails only if acks go unread. */
	if (write(regions->channel->ack[1], answer, sizeof(ACK)) < 0)
		return;
}

void regions_serve(void *context)
{
	struct regions *regions = context;
	char bytes[PIPE_BUF];
	ssize_t size = read(regions->channel->control[0], bytes, sizeof(bytes));

	for (ssize_t i = 0; i < size; i++) {
		if (bytes[i] == '\n' || bytes[i] == '\0')
			obey(regions);
		else if (regions->length < sizeof(regions->line) - 1)
			regions->line[regions->length++] = bytes[i];
	}
	/* perf also takes a word without its newline. */
	regions->line[regions->length] = '\0';
	if (text_equal(regions->line, "enable") || text_equal(regions->line, "disable"))
		obey(regions);
}

void regions_end(struct regions *regions)
{
	if (regions->cases->has_begun)
		split(regions);
	stop_clock(regions);
}
