/* names.h: the texts that runs share, such as tests and machines, each stored once and known by an id. It is
 * for this room only. Call these inside a transaction: what they load lives until the next begins. */
#pragma once

#include "store/store.h"
#include "util/keyset.h"

/* A row's fields are the parameters of its queries in schema/queries.sql. */
enum name_table {
	NAMES_REVISION,
	NAMES_ENV,
	NAMES_TEST,
	NAMES_COMMAND,
	NAMES_MACHINE,
	NAMES_READING,
	NAMES_SHAPE,
	N_NAME_TABLES,
};

enum {
	NAMES_MAX_FIELDS = 5
};

struct shape;

/* What the store has been asked already. A zeroed one is empty. */
struct store_names {
	struct name_cache {
		struct keyset rows;             /* packed fields */
		ARRAY(struct added_name) added; /* indexed like rows */
		size_t last;                    /* the row asked for last, which the next is likely to be */
		struct keyset loaded_ids;
		ARRAY(struct loaded_name) loaded; /* indexed like loaded_ids */
	} tables[N_NAME_TABLES];
	ARRAY(char) packed; /* scratch */
	ARRAY(char) list;   /* scratch */
	struct arena arena;
};

struct added_name {
	int64_t id;
	uint64_t hash;
};

struct loaded_name {
	const char **fields;
	const struct shape *shape; /* for NAMES_SHAPE, once it is asked for */
};

/* These give the row's id, adding the row if need be. */
int names_add(struct store *store, enum name_table table, const char *const *fields, int64_t *ret,
	      struct diag *diag);
int names_add_reading(struct store *store, const struct reading *reading, int64_t *ret, struct diag *diag);
int names_add_shape(struct store *store, const struct run *run, int64_t *ret, struct diag *diag);

/* A hash, the same in every store, of the row that was last added to the table. */
uint64_t names_last_hash(const struct store_names *names, enum name_table table);

int names_load(struct store *store, enum name_table table, int64_t id, const char *const **ret_fields,
	       struct diag *diag);
int names_load_reading(struct store *store, int64_t id, struct reading *ret, struct diag *diag);
int names_load_shape(struct store *store, int64_t id, const struct shape **ret, struct diag *diag);

void names_free(struct store_names *names);
