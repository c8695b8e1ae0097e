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
static const char ACK[] = "ack\n";

int region_channel_open(struct region_channel *channel, struct diag *diag)
{
	*channel = (struct region_channel){ { -1, -1 }, { -1, -1 } };
	if (pipe2(channel->control, O_CLOEXEC) < 0 || pipe2(channel->ack, O_CLOEXEC) < 0)
		return diag_errno(diag, NULL, "cannot make the pipes for --region");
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

void regions_begin(struct regions *regions, const struct region_channel *channel, struct counter *counter)
{
	*regions = (struct regions){ .channel = channel, .counter = counter };
	drain(channel->control[0]);
	drain(channel->ack[0]);
}

static void toggle(struct regions *regions, bool on)
{
	if (!on)
		regions_end(regions);
	if (regions->counter) {
		regions->error = regions->counter->kind->toggle(regions->counter, on, &regions->diag);
		if (regions->error < 0)
			regions->counter = NULL;
	}
	if (on && !regions->since_ns)
		regions->since_ns = clock_monotonic_ns();
	regions->opened |= on;
}

static void obey(struct regions *regions)
{
	regions->line[regions->length] = '\0';
	regions->length = 0;

	const char *word = text_trim(regions->line);
	if (!*word)
		return;
	if (text_equal(word, "enable") || text_equal(word, "disable"))
		toggle(regions, text_equal(word, "enable"));
	/* As in perf, every other word is acknowledged as well. The write fails only if acks go unread. */
	if (write(regions->channel->ack[1], ACK, sizeof(ACK)) < 0)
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
	if (regions->since_ns)
		regions->wall_ns += clock_monotonic_ns() - regions->since_ns;
	regions->since_ns = 0;
}
