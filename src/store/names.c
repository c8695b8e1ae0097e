/* names.c: handles all the tables of names alike, through three queries for each. Both directions are cached
 * for the length of a transaction, since an import asks for the same few names on every row. */
#include "store/names.h"

#include <string.h>

#include "store/query.h"
#include "store/scan.h"
#include "util/hash.h"

/* Past this, a table's cache starts again, which bounds the memory of an import. */
enum {
	MAX_CACHED_ROWS = 1 << 18
};

static const struct name_queries {
	int n_fields;
	int n_required; /* the first so many are never NULL */
	enum query find, add, load;
} tables[N_NAME_TABLES] = {
	[NAMES_REVISION] = { 3, 1, QUERY_FIND_REVISION, QUERY_ADD_REVISION /* loaded by revisions.c */ },
	[NAMES_ENV] = { 1, 1, QUERY_FIND_ENV, QUERY_ADD_ENV, QUERY_LOAD_ENV },
	[NAMES_TEST] = { 2, 2, QUERY_FIND_TEST, QUERY_ADD_TEST, QUERY_LOAD_TEST },
	[NAMES_COMMAND] = { 1, 1, QUERY_FIND_COMMAND, QUERY_ADD_COMMAND, QUERY_LOAD_COMMAND },
	[NAMES_MACHINE] = { 3, 0, QUERY_FIND_MACHINE, QUERY_ADD_MACHINE, QUERY_LOAD_MACHINE },
	[NAMES_READING] = { 5, 3, QUERY_FIND_READING, QUERY_ADD_READING, QUERY_LOAD_READING },
	[NAMES_SHAPE] = { 2, 1, QUERY_FIND_SHAPE, QUERY_ADD_SHAPE, QUERY_LOAD_SHAPE },
};

/* Makes one key of the fields, in which NULL and "" differ. */
static void pack(struct store_names *names, const char *const *fields, int n_fields)
{
	names->packed.count = 0;
	for (int i = 0; i < n_fields; i++) {
		size_t size = fields[i] ? strlen(fields[i]) + 1 : 0;
		ARRAY_RESERVE(&names->packed, names->packed.count + 1 + size);
		names->packed.items[names->packed.count++] = (char)(size > 0);
		if (size > 0)
			memcpy(names->packed.items + names->packed.count, fields[i], size);
		names->packed.count += size;
	}
}

static bool find_cached(struct name_cache *cache, const char *key, size_t size)
{
	if (cache->added.count == 0)
		return false;
	const struct keyset_key *last = &cache->rows.keys.items[cache->last];
	if (last->size == size && memcmp(last->bytes, key, size) == 0)
		return true;
	return keyset_find_bytes(&cache->rows, key, size, &cache->last);
}

static int find_or_add(struct store *store, const struct name_queries *table, const char *const *fields,
		       int64_t *ret, struct diag *diag)
{
	struct parameter parameters[NAMES_MAX_FIELDS + 1] = { 0 };
	for (int i = 0; i < table->n_fields; i++)
		parameters[i] = TEXT(fields[i]);

	int found = query_integer(store, table->find, parameters, ret, diag);
	if (found == 0) {
		TRY(query_run(store, table->add, parameters, diag));
		found = query_integer(store, table->find, parameters, ret, diag);
	}
	return found == 0 ? store_fail_damaged(store, diag) : found;
}

int names_add(struct store *store, enum name_table table, const char *const *fields, int64_t *ret,
	      struct diag *diag)
{
	struct store_names *names = &store->names;
	struct name_cache *cache = &names->tables[table];

	pack(names, fields, tables[table].n_fields);
	if (find_cached(cache, names->packed.items, names->packed.count)) {
		*ret = cache->added.items[cache->last].id;
		return 0;
	}

	TRY(find_or_add(store, &tables[table], fields, ret, diag));
	if (cache->added.count == MAX_CACHED_ROWS) {
		keyset_free(&cache->rows);
		cache->added.count = 0;
	}
	keyset_add_bytes(&cache->rows, names->packed.items, names->packed.count, &cache->last);
	struct added_name name = { *ret, hash_bytes(HASH_START, names->packed.items, names->packed.count) };
	ARRAY_PUSH(&cache->added, name);
	return 0;
}

uint64_t names_last_hash(const struct store_names *names, enum name_table table)
{
	const struct name_cache *cache = &names->tables[table];
	return cache->added.items[cache->last].hash;
}

int names_add_reading(struct store *store, const struct reading *reading, int64_t *ret, struct diag *diag)
{
	return names_add(store, NAMES_READING,
			 WORDS(reading->metric, reading_state_name(reading->state),
			       reading->user_only ? "1" : "0", reading->unit, reading->why),
			 ret, diag);
}

/* An import writes an id for each of its samples, and would spend a twentieth of its time in sprintf(). */
static char *write_id(char *to, uint64_t id)
{
	if (id >= 10)
		to = write_id(to, id / 10);
	*to = (char)('0' + id % 10);
	return to + 1;
}

int names_add_shape(struct store *store, const struct run *run, int64_t *ret, struct diag *diag)
{
	enum {
		ID_TEXT_MAX = 24
	};
	ARRAY_RESERVE(&store->names.list, (run->n_readings + 1) * ID_TEXT_MAX);

	char *end = stpcpy(store->names.list.items, "[");
	for (size_t i = 0; i < run->n_readings; i++) {
		int64_t id = 0;
		TRY(names_add_reading(store, &run->readings[i], &id, diag));
		if (i > 0)
			*end++ = ',';
		end = write_id(end, id);
	}
	stpcpy(end, "]");
	const char *fields[NAMES_MAX_FIELDS] = { store->names.list.items, run->counter };
	return names_add(store, NAMES_SHAPE, fields, ret, diag);
}

static int read_fields(struct store *store, const struct name_queries *table, int64_t id, const char **fields,
		       struct diag *diag)
{
	AUTO_ROWS sqlite3_stmt *rows = NULL;
	TRY(query_start(store, table->load, WITH(INTEGER(id)), &rows, diag));
	int found = query_next(store, rows, diag);
	if (found <= 0)
		return found < 0 ? found : store_fail_damaged(store, diag);

	for (int i = 0; i < table->n_fields; i++) {
		fields[i] = query_text(rows, i, &store->names.arena);
		if (!fields[i] && i < table->n_required)
			return store_fail_damaged(store, diag);
	}
	return 0;
}

/* Gives the row's place among the table's loaded ones. */
static int load(struct store *store, enum name_table table, int64_t id, size_t *ret_index, struct diag *diag)
{
	struct name_cache *cache = &store->names.tables[table];
	if (keyset_find_bytes(&cache->loaded_ids, &id, sizeof(id), ret_index))
		return 0;

	struct loaded_name name = { arena_alloc(&store->names.arena, tables[table].n_fields,
						sizeof(char *)) };
	TRY(read_fields(store, &tables[table], id, name.fields, diag));
	keyset_add_bytes(&cache->loaded_ids, &id, sizeof(id), ret_index);
	ARRAY_PUSH(&cache->loaded, name);
	return 0;
}

int names_load(struct store *store, enum name_table table, int64_t id, const char *const **ret_fields,
	       struct diag *diag)
{
	size_t index = 0;
	TRY(load(store, table, id, &index, diag));
	*ret_fields = store->names.tables[table].loaded.items[index].fields;
	return 0;
}

int names_load_reading(struct store *store, int64_t id, struct reading *ret, struct diag *diag)
{
	const char *const *fields = NULL;
	TRY(names_load(store, NAMES_READING, id, &fields, diag));
	*ret = (struct reading){
		.metric = fields[0], .user_only = *fields[2] == '1', .unit = fields[3], .why = fields[4]
	};
	return reading_state_parse(fields[1], &ret->state) < 0 ? store_fail_damaged(store, diag) : 0;
}

static int parse_shape(struct store *store, int64_t id, struct loaded_name *name, struct diag *diag)
{
	const char *list = name->fields[0];
	size_t most = 1;
	for (const char *comma = strchr(list, ','); comma; comma = strchr(comma + 1, ','))
		most++;

	struct shape *shape = arena_alloc(&store->names.arena, 1, sizeof(*shape));
	struct reading *readings = arena_alloc(&store->names.arena, most, sizeof(*readings));
	*shape = (struct shape){ .id = id, .counter = name->fields[1], .readings = readings };

	if (strcmp(list, "[]") != 0) {
		for (char separator = '['; *list == separator; separator = ',') {
			char *end;
			TRY(names_load_reading(store, strtoll(list + 1, &end, 10),
					       &readings[shape->n_readings++], diag));
			list = end;
		}
		if (strcmp(list, "]") != 0)
			return store_fail_damaged(store, diag);
	}
	name->shape = shape;
	return 0;
}

int names_load_shape(struct store *store, int64_t id, const struct shape **ret, struct diag *diag)
{
	size_t index = 0;
	TRY(load(store, NAMES_SHAPE, id, &index, diag));

	struct loaded_name *name = &store->names.tables[NAMES_SHAPE].loaded.items[index];
	if (!name->shape)
		TRY(parse_shape(store, id, name, diag));
	*ret = name->shape;
	return 0;
}

void names_free(struct store_names *names)
{
	for (struct name_cache *cache = names->tables; cache < names->tables + N_NAME_TABLES; cache++) {
		keyset_free(&cache->rows);
		array_free(&cache->added);
		keyset_free(&cache->loaded_ids);
		array_free(&cache->loaded);
	}
	array_free(&names->packed);
	array_free(&names->list);
	arena_free(&names->arena);
}
