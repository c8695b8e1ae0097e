/* json.c: feeds jansson through a callback, a byte at a time, so that it reads nothing past the end of a
 * value. On the way, lines and limits are counted, and NaN and Infinity become null. */
#include "input/json.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>

#include "input/lines.h"
#include "util/cleanup.h"
#include "util/keyset.h"

#define JSON_BLANKS " \t\r\n"

/* The keys since the last brace. */
struct keys_seen {
	struct keyset keys;
	ARRAY(char) string; /* the one that is being read */
};

struct feed {
	FILE *in;
	size_t line;
	size_t bytes_left;
	size_t parts_left;   /* an empty object of two bytes takes hundreds in memory */
	const char *pending; /* what is still to be fed in place of a NaN */
	bool in_string, escaped;
	size_t token_bytes, longest_token;
	bool may_grow;          /* the last byte made its token the longest so far */
	struct keys_seen *seen; /* NULL unless second keys are marked */
};

static int next_byte(struct feed *feed)
{
	int byte = getc_unlocked(feed->in);
	feed->line += byte == '\n';
	return byte;
}

static int peek(struct feed *feed)
{
	return ungetc(getc_unlocked(feed->in), feed->in);
}

static int peek_past_blanks(struct feed *feed)
{
	while (isspace(peek(feed)))
		next_byte(feed);
	return peek(feed);
}

/* Skips as much of text as comes next. Returns whether that was all of it. */
static bool skip_text(struct feed *feed, const char *text)
{
	for (; *text && peek(feed) == (unsigned char)*text; text++)
		next_byte(feed);
	return !*text;
}

static bool skip_not_finite(struct feed *feed, int first)
{
	if (first == 'N')
		return skip_text(feed, "aN");
	if (first == 'I')
		return skip_text(feed, "nfinity");
	return first == '-' && (skip_text(feed, "Infinity") || skip_text(feed, "NaN"));
}

/* Follows the keys, and returns whether the byte is the quote that ends one for the second time. */
static bool ends_second_key(struct feed *feed, int byte)
{
	struct keys_seen *seen = feed->seen;
	if (!feed->in_string) {
		seen->string.count = 0;
		if (byte == '{' || byte == '}')
			keyset_free(&seen->keys);
		return false;
	}
	ARRAY_PUSH(&seen->string, (char)byte);
	return byte == '"' && !feed->escaped && peek_past_blanks(feed) == ':' &&
	       !keyset_add_bytes(&seen->keys, seen->string.items, seen->string.count, NULL);
}

static size_t feed_byte(void *buffer, size_t size, void *context)
{
	struct feed *feed = context;
	(void)size;

	/* If jansson cannot grow its buffer for tokens, it drops a byte and goes on. Only errno tells, and
	 * that is not asked at other times, since an allocation that succeeds can set it too. */
	if (feed->may_grow && errno == ENOMEM)
		memory_exhausted();
	errno = 0;
	if (feed->bytes_left == 0 || feed->parts_left == 0)
		return 0;
	bool is_from_file = !*feed->pending;
	int byte = is_from_file ? next_byte(feed) : *feed->pending++;
	if (byte == EOF)
		return 0;
	if (feed->seen && is_from_file && ends_second_key(feed, byte)) {
		feed->pending = JSON_SECOND_KEY "\"";
		byte = (unsigned char)*feed->pending++;
	}
	if (!feed->in_string && skip_not_finite(feed, byte)) {
		byte = 'n';
		feed->pending = "ull";
	}
	feed->in_string ^= byte == '"' && !feed->escaped;
	feed->escaped = byte == '\\' && !feed->escaped;
	feed->may_grow = ++feed->token_bytes > feed->longest_token;
	feed->longest_token += feed->may_grow;
	if (!feed->in_string && strchr("\",:[]{}" JSON_BLANKS, byte))
		feed->token_bytes = 0;
	feed->bytes_left--;
	feed->parts_left -= !feed->in_string && (byte == ',' || byte == '[' || byte == '{');
	*(char *)buffer = (char)byte;
	return 1;
}

static struct feed start_feed(FILE *in)
{
	struct feed feed = { .in = in, .line = 1, .parts_left = SIZE_MAX, .pending = "" };
	skip_text(&feed, "\xef\xbb\xbf");
	return feed;
}

/* Gives NULL if the JSON is bad, and not for lack of memory. */
static json_t *load(struct feed *feed, size_t limit, size_t flags, json_error_t *error)
{
	feed->bytes_left = limit;
	json_t *json = json_load_callback(feed_byte, feed, flags, error);
	if (!json && errno == ENOMEM)
		memory_exhausted();
	return json;
}

int json_read_text(const char *text, json_t **ret, struct diag *diag)
{
	AUTO_FCLOSE FILE *in = open_bytes(text, strlen(text));
	struct feed feed = start_feed(in);
	json_error_t error;
	*ret = load(&feed, SIZE_MAX, 0, &error);
	return *ret ? 0 : diag_fail(diag, -EINVAL, NULL, "bad JSON: %s", error.text);
}

static int refuse_large(size_t limit, struct diag *diag)
{
	return diag_fail(diag, -EINVAL, NULL, "a JSON value is over the limit of %zu bytes", limit);
}

static int read_value(struct feed *feed, size_t limit, json_t **ret, struct diag *diag)
{
	json_error_t error;
	*ret = load(feed, limit, JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES, &error);
	if (*ret)
		return 0;
	if (ferror(feed->in))
		return diag_errno(diag, NULL, "cannot read");
	if (feed->bytes_left == 0)
		return refuse_large(limit, diag);
	if (feed->parts_left == 0)
		return diag_fail(diag, -EINVAL, NULL, "a JSON value is over the limit of %d parts",
				 JSON_ITEM_MAX_PARTS);
	return diag_fail(diag, -EINVAL, NULL, "%s JSON: %s", feof(feed->in) ? "cut-off" : "bad", error.text);
}

static int read_document(FILE *in, const char *name, const char *prefix, struct keys_seen *seen, json_t **ret,
			 struct diag *diag)
{
	/* Its tree can be forty times the size of a document, so the refusal comes before any is built. */
	struct stat status;
	if (fstat(fileno(in), &status) == 0 && status.st_size > JSON_DOCUMENT_MAX_BYTES)
		return at_line(name, 1, refuse_large(JSON_DOCUMENT_MAX_BYTES, diag), diag);

	struct feed feed = start_feed(in);
	feed.seen = seen;
	if (prefix)
		skip_text(&feed, prefix);

	int result = read_value(&feed, JSON_DOCUMENT_MAX_BYTES, ret, diag);
	if (prefix)
		skip_text(&feed, ";");
	if (result == 0 && peek_past_blanks(&feed) != EOF)
		result = diag_fail(diag, -EINVAL, NULL, "more text follows the JSON");
	return at_line(name, feed.line, result, diag);
}

int json_read_document(FILE *in, const char *name, const char *prefix, json_t **ret, struct diag *diag)
{
	return read_document(in, name, prefix, NULL, ret, diag);
}

int json_read_document_with_second_keys(FILE *in, const char *name, json_t **ret, struct diag *diag)
{
	struct keys_seen seen = { 0 };
	int result = read_document(in, name, NULL, &seen, ret, diag);
	keyset_free(&seen.keys);
	array_free(&seen.string);
	return result;
}

/* On an error of the sink, the feed's line goes back to the one where the item starts. */
static int read_item(struct feed *feed, const struct json_item_sink *sink, struct diag *diag)
{
	AUTO_JSON json_t *item = NULL;
	peek_past_blanks(feed);
	size_t first_line = feed->line;

	feed->parts_left = JSON_ITEM_MAX_PARTS + 1;
	TRY(read_value(feed, JSON_ITEM_MAX_BYTES, &item, diag));
	int result = sink->take(sink->context, item, diag);
	if (result < 0)
		feed->line = first_line;
	return result;
}

static int read_array(struct feed *feed, const struct json_item_sink *sink, struct diag *diag)
{
	if (sink->next_array)
		sink->next_array(sink->context);
	if (peek_past_blanks(feed) != ']') {
		do {
			TRY(read_item(feed, sink, diag));
			peek_past_blanks(feed);
		} while (skip_text(feed, ","));
	}
	if (!skip_text(feed, "]"))
		return diag_fail(diag, -EINVAL, NULL, "%s JSON: ',' or ']' expected",
				 feof(feed->in) ? "cut-off" : "bad");
	return 0;
}

int json_read_items(FILE *in, const char *name, const struct json_item_sink *sink, struct diag *diag)
{
	struct feed feed = start_feed(in);
	int result;

	do {
		peek_past_blanks(&feed);
		result = skip_text(&feed, "[") ? read_array(&feed, sink, diag) : read_item(&feed, sink, diag);
	} while (result >= 0 && peek_past_blanks(&feed) != EOF);
	if (result >= 0 && ferror(in))
		result = diag_errno(diag, NULL, "cannot read");
	return at_line(name, feed.line, result, diag);
}

bool json_opens_with(const char *text, const char *opening)
{
	for (; *opening; opening++, text++) {
		text += strspn(text, JSON_BLANKS);
		if (*text != *opening)
			return false;
	}
	return true;
}

bool json_stream_opens_with(FILE *in, const char *opening)
{
	struct feed feed = start_feed(in);
	while (*opening && peek_past_blanks(&feed) == *opening && next_byte(&feed) != EOF)
		opening++;
	rewind(in);
	return !*opening;
}

bool json_mentions_key(const char *text, const char *key)
{
	size_t length = strlen(key);
	for (const char *at = text; (at = strchr(at, '"')); at++)
		if (strncasecmp(at + 1, key, length) == 0 && json_opens_with(at + 1 + length, "\":"))
			return true;
	return false;
}

static int need(bool there, const char *key, const char *type, struct diag *diag)
{
	return there ? 0 : diag_fail(diag, -EINVAL, NULL, "\"%s\" is missing, or is not %s", key, type);
}

int json_need_text(const json_t *object, const char *key, const char **ret, struct diag *diag)
{
	*ret = json_text_at(object, key);
	return need(*ret && **ret, key, "a name", diag);
}

int json_need_number(const json_t *object, const char *key, quantity *ret, struct diag *diag)
{
	const json_t *member = json_object_get(object, key);
	*ret = json_to_quantity(member);
	return need(json_is_number(member) ||
			    (json_is_string(member) && number_parse(json_string_value(member), ret) == 0),
		    key, "a number", diag);
}

int json_need_items(const json_t *object, const char *key, const char *name, const json_t **ret,
		    struct diag *diag)
{
	*ret = json_object_get(object, key);
	if (json_array_size(*ret) == 0)
		return diag_fail(diag, -EINVAL, NULL, "%s: the list \"%s\" is missing or empty", name, key);
	return 0;
}

int json_at_item(const char *name, const char *key, size_t index, int result, struct diag *diag)
{
	if (result < 0)
		diag_prefix(diag, "%s: %s[%zu]", name, key, index);
	return result;
}
