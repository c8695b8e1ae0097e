/* json.h: reads JSON files, whole or an item at a time, within limits and with errors that name the line. It
 * also has the checks that importers share for recognising a file and taking members from it. */
#pragma once

#include <stdio.h>

#include "util/json.h"

enum {
	JSON_ITEM_MAX_BYTES = 8 << 20,
	JSON_ITEM_MAX_PARTS = 100000,
	JSON_DOCUMENT_MAX_BYTES = 256 << 20,
};

/* Reads text, which must be one array or object. */
int json_read_text(const char *text, json_t **ret, struct diag *diag);

/* Reads one value, which must be all that is left of the stream. prefix, if not NULL, may stand before it.
 * NaN and Infinity, which Python and C++ programs write, are read as null. */
int json_read_document(FILE *in, const char *name, const char *prefix, json_t **ret, struct diag *diag);

/* The same, but a key that comes again in an object without others inside gets JSON_SECOND_KEY after it. */
#define JSON_SECOND_KEY " (second)"
int json_read_document_with_second_keys(FILE *in, const char *name, json_t **ret, struct diag *diag);

struct json_item_sink {
	int (*take)(void *context, const json_t *item, struct diag *diag);
	void (*next_array)(void *context); /* may be NULL */
	void *context;
};

/* Gives the items of an array one by one, in bounded memory; also of several arrays in a row, and objects
 * that stand one a line. The line is put before any error of the sink. */
int json_read_items(FILE *in, const char *name, const struct json_item_sink *sink, struct diag *diag);

/* Whether text starts with the characters of opening, white space aside. */
bool json_opens_with(const char *text, const char *opening);

/* The same for a stream at its start, where it is left. */
bool json_stream_opens_with(FILE *in, const char *opening);

/* Whether "key": stands anywhere in text, in any letter case. */
bool json_mentions_key(const char *text, const char *key);

/* Gives a member that must be there. */
int json_need_text(const json_t *object, const char *key, const char **ret, struct diag *diag);
int json_need_number(const json_t *object, const char *key, quantity *ret, struct diag *diag);

/* Gives a member that must be a list with something in it. name is the file's. */
int json_need_items(const json_t *object, const char *key, const char *name, const json_t **ret,
		    struct diag *diag);

/* Returns result. If that is negative, puts "NAME: KEY[INDEX]: " before the cause. */
int json_at_item(const char *name, const char *key, size_t index, int result, struct diag *diag);
