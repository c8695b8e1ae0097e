/* keys.h: what the files that read perfward.ini share: the state of the reader, the keys, and the types of
 * their values. Nothing outside this room includes it. */
#pragma once

#include "config/config.h"
#include "util/keyset.h"

/* Names, numbered as in config's arrays. */
struct config_index {
	struct keyset ways;
	struct keyset tests;
};

/* A way that a list names. Its section may come later in the file. */
struct way_use {
	const char *name;
	int line;
};

struct config_reader {
	struct config *config;
	int line; /* the one that an error is about */

	const struct config_section *section;
	int section_line;
	void *record; /* what the section's keys fill */

	struct keyset claims; /* everything that may be given only once */
	ARRAY(int) claim_lines;
	ARRAY(struct way_use) way_uses;
};

enum section_id {
	SECTION_SETTINGS,
	SECTION_WINDOW,
	SECTION_WAY,
	SECTION_TEST,
	SECTION_RENAME
};

/* What ';', '#' and quotes mean in a key's value. */
enum value_style {
	VALUE_WORDS,    /* ';' or '#' after a blank starts a comment */
	VALUE_TEXT,     /* either could be meant, so such text must be quoted */
	VALUE_VERBATIM, /* all of it is the value */
};

/* One line of a section, on its way into the section's record. */
struct config_entry {
	struct config_reader *reader;
	const struct config_key *key;
	char *value; /* lives as long as the config, and may be changed */
	void *field;
};

struct value_type {
	int (*read)(struct config_entry entry, struct diag *diag);
	enum value_style style;
	bool repeatable;
	bool may_be_empty;
};

struct config_key {
	const char *name;
	const struct value_type *type;
	size_t offset; /* in the section's record */
	enum section_id section;
	const char *choices; /* "a|b|c" */
	int least, most;
	const struct plan_field
		*overriding; /* for a switch of a plan, whose "no" must outweigh [settings] or --full */
};

/* keys.c. Case does not count in a key, and '_' is '-'. */
int config_key_set(struct config_reader *reader, const char *name, char *value, struct diag *diag);

/* sections.c. Opening a section closes the one before. name is NULL unless the heading has one. */
int config_section_open(struct config_reader *reader, const char *kind, char *name, struct diag *diag);
int config_sections_finish(struct config_reader *reader, struct diag *diag);
enum section_id config_section_id(const struct config_section *section);
const char *config_section_name(enum section_id id);

/* values.c. Fails if the section has claimed this name for this purpose before. */
int config_claim(struct config_reader *reader, const char *what, const char *name, struct diag *diag);

/* Takes the comment or the quotes off *value. */
int config_value_unwrap(enum value_style style, char **value, struct diag *diag);

extern const struct value_type value_choice, value_command, value_count, value_driver, value_flags,
	value_name, value_percent, value_remote, value_seconds, value_spec, value_stat_command,
	value_stat_size, value_stat_value, value_switch, value_variable, value_variable_names, value_ways,
	value_words, value_list;
