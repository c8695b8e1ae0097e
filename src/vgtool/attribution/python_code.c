/* SPDX-License-Identifier: GPL-2.0-or-later */
/* python_code.c: reads CPython's frames, code objects and strings, and writes the record of each function.
 *
 * Between two bytecodes all that hangs on the running thread's frame is alive, so it can be read unchecked
 * once the layout is known to fit. A build without the global lock, for one, has other layouts. */
#include "vgtool/tool.h"

#define HASH_FACTOR 0x9e3779b97f4a7c15ULL

enum {
	/* These places are the same in all versions. */
	OBJECT_TYPE = 8,
	TYPE_NAME = 24,
	STRING_LENGTH = 16,
	STRING_STATE = 32,

	STATE_COMPACT = 1 << 5, /* the characters follow the string's own fields */
	STATE_ASCII = 1 << 6,
	FIRST_FOREIGN_OWNER = 3, /* frames from here on only mark where C has called the loop */
	REFERENCE_TAGS = 3,      /* in the lowest bits of a frame's pointer to its code, since 3.14 */

	MAX_CHARACTERS = 1024,
	WRITTEN_BITS = 17,
	MOST_PROBES = 64,
};

struct string {
	const UChar *characters;
	UWord length, width;
};

static Addr word_at(Addr address)
{
	Addr word;

	__builtin_memcpy(&word, raw_pointer(address), sizeof(word));
	return word;
}

static UChar byte_at(Addr address)
{
	return *(const UChar *)raw_pointer(address);
}

Addr python_current_frame(Addr thread_state)
{
	Addr current = word_at(thread_state + python.layout->current);

	return python.layout->inner < 0 ? current : word_at(current + python.layout->inner);
}

Addr python_code_of(Addr frame)
{
	return word_at(frame + python.layout->code) & ~(Addr)REFERENCE_TAGS;
}

static UInt line_of(Addr code)
{
	return (UInt)word_at(code + python.layout->line);
}

/* Code that the interpreter has made for itself, as for what follows an __init__(), has no line. */
Addr python_real_frame(Addr frame)
{
	while (frame &&
	       ((python.layout->owner && byte_at(frame + python.layout->owner) >= FIRST_FOREIGN_OWNER) ||
		line_of(python_code_of(frame)) == 0))
		frame = word_at(frame + python.layout->previous);
	return frame;
}

Addr python_caller_of(Addr frame)
{
	return python_real_frame(word_at(frame + python.layout->previous));
}

/* The word at that distance from an address, or 0 if it is not there. The kernel reads a new mask of signals
 * before it finds that there is no such way to change it. */
static Addr try_word(Addr address, UInt distance)
{
	Bool is_there =
		address && RAW(rt_sigprocmask, -1, address + distance, NULL, sizeof(Addr)) == -VKI_EINVAL;

	return is_there ? word_at(address + distance) : 0;
}

static Bool has_type(Addr object, const HChar *name)
{
	Addr start = try_word(try_word(try_word(object, OBJECT_TYPE), TYPE_NAME), 0);
	const HChar *rest = raw_after((const HChar *)&start, name);

	return rest && !*rest;
}

Bool python_layout_fits(Addr thread_state)
{
	const struct python_layout *layout = python.layout;
	Addr frame = try_word(thread_state, layout->current);

	if (layout->inner >= 0)
		frame = try_word(frame, layout->inner);

	Addr code = try_word(frame, layout->code) & ~(Addr)REFERENCE_TAGS;
	return has_type(code, "code") && has_type(try_word(code, layout->name), "str") &&
	       has_type(try_word(code, layout->file), "str");
}

/* An instance of a subclass keeps its characters elsewhere, and counts as empty. */
static struct string string_at(Addr object)
{
	UChar state = byte_at(object + STRING_STATE);
	UWord length = state & STATE_COMPACT ? word_at(object + STRING_LENGTH) : 0;

	return (struct string){ raw_pointer(object + (state & STATE_ASCII ? python.layout->ascii
									  : python.layout->others)),
				length < MAX_CHARACTERS ? length : MAX_CHARACTERS, state >> 2 & 7 };
}

static ULong mix(ULong hash, ULong word)
{
	hash = (hash ^ word) * HASH_FACTOR;
	return hash ^ hash >> 32;
}

static ULong hash_string(ULong hash, struct string string)
{
	Addr at = (Addr)string.characters, end = at + string.length * string.width;
	ULong rest = 0;

	for (; at + sizeof(Addr) <= end; at += sizeof(Addr))
		hash = mix(hash, word_at(at));
	for (; at < end; at++)
		rest = rest << 8 | byte_at(at);
	return mix(mix(hash, rest), string.length);
}

/* Writes the string in UTF-8 with a NUL, and returns the size of that. Without a place it only measures. */
static UInt encode(struct string string, HChar *place)
{
	static const UChar leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	UInt size = 0;

	for (UWord i = 0; i < string.length; i++) {
		UInt character = 0;
		for (UWord k = string.width; k-- > 0;)
			character = character << 8 | string.characters[i * string.width + k];

		/* A byte of a path that is no UTF-8 has been kept as a surrogate. */
		Bool is_byte = character >= 0xdc80 && character <= 0xdcff;
		UInt more = is_byte ? 0 : (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
		for (UInt k = 0; place && k <= more; k++) {
			UInt bits = character >> 6 * (more - k);
			place[size + k] = (HChar)(k ? 0x80 | (bits & 0x3f) : leads[more] | bits);
		}
		size += character ? more + 1 : 0;
	}
	if (place)
		place[size] = '\0';
	return size + 1;
}

/* Returns whether the entry needs a record. A forked child relies on those that its parent has written. */
static Bool is_new(Addr entry)
{
	static Addr *written;

	written = written ?: records_allocate(sizeof(*written) << WRITTEN_BITS);
	for (UInt probe = 0; written && probe < MOST_PROBES; probe++) {
		Addr *place = &written[(entry + probe) % (1 << WRITTEN_BITS)];
		if (*place == entry)
			return False;
		if (!*place) {
			*place = entry;
			return True;
		}
	}
	return False;
}

/* The address of a code object would not do, since another one may have it later. */
Addr python_entry_of(Addr code)
{
	struct string name = string_at(word_at(code + python.layout->name));
	struct string file = string_at(word_at(code + python.layout->file));
	Addr entry = SCRIPT_ENTRY | hash_string(hash_string(line_of(code), name), file);

	if (!is_new(entry))
		return entry;

	UInt size = VG_ROUNDUP(sizeof(struct record_script) + encode(name, NULL) + encode(file, NULL),
			       RECORD_ALIGNMENT);
	struct record_script *record = records_add(size);
	if (record) {
		record->size = size;
		record->entry = entry;
		record->interpreter = python.loop;
		record->line = line_of(code);
		encode(file, record->texts + encode(name, record->texts));
		records_commit(record, RECORD_SCRIPT);
	}
	return entry;
}
