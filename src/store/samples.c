/* samples.c: packs each sample into a tag and as few bytes as its value needs. Integers keep all 64 bits and
 * their sign, which a column of SQLite's could not do. */
#include "store/samples.h"

#include <math.h>
#include <string.h>

/* A sample is one of these tags, then up to eight bytes, least significant first. */
enum {
	TAG_LENGTH = 0x0f,
	TAG_NEGATIVE = 0x10, /* the bytes are the magnitude of a negative integer */
	TAG_DOUBLE = 0x20,   /* the bytes are an IEEE 754 double */
	TAG_MORE = 0x80,     /* the next sample is of the same reading */
};

size_t sample_encode(quantity value, uint8_t *bytes)
{
	quantity magnitude = fabsl(value);
	uint64_t bits = magnitude < 0x1p64L ? (uint64_t)magnitude : 0;
	unsigned tag = value < 0 ? TAG_NEGATIVE : 0;
	if ((quantity)bits != magnitude) {
		double fraction = (double)value;
		memcpy(&bits, &fraction, sizeof(bits));
		tag = TAG_DOUBLE;
	}

	size_t length = 0;
	for (; bits != 0; bits >>= 8)
		bytes[++length] = (uint8_t)bits;
	bytes[0] = (uint8_t)(tag | length);
	return 1 + length;
}

size_t sample_decode(const uint8_t *bytes, size_t size, quantity *ret)
{
	size_t length = bytes[0] & TAG_LENGTH;
	if (length >= size || length >= SAMPLE_MAX_BYTES)
		return 0;

	uint64_t bits = 0;
	for (size_t i = length; i > 0; i--)
		bits = bits << 8 | bytes[i];

	if (bytes[0] & TAG_DOUBLE) {
		double fraction;
		memcpy(&fraction, &bits, sizeof(fraction));
		if (!isfinite(fraction))
			return 0;
		*ret = fraction;
	} else {
		*ret = bytes[0] & TAG_NEGATIVE ? -(quantity)bits : (quantity)bits;
	}
	return 1 + length;
}

size_t samples_encode(const struct reading *readings, size_t n_readings, uint8_t *bytes)
{
	size_t size = 0;
	for (const struct reading *reading = readings; reading < readings + n_readings; reading++) {
		for (size_t i = 0; i < reading->n_samples; i++) {
			uint8_t *tag = bytes + size;
			size += sample_encode(reading->samples[i], tag);
			if (i + 1 < reading->n_samples)
				*tag |= TAG_MORE;
		}
	}
	return size;
}

int samples_decode(const uint8_t *bytes, size_t size, struct arena *arena, struct reading *readings,
		   size_t n_readings)
{
	size_t count = 0;
	for (size_t at = 0; at < size; at += 1 + (bytes[at] & TAG_LENGTH))
		count++;
	quantity *values = arena_alloc(arena, count, sizeof(*values));

	size_t at = 0;
	for (struct reading *reading = readings; reading < readings + n_readings; reading++) {
		bool more = reading_has_samples(reading);
		reading->samples = more ? values : NULL;
		for (reading->n_samples = 0; more; reading->n_samples++) {
			size_t used = at < size ? sample_decode(bytes + at, size - at, values++) : 0;
			if (used == 0)
				return -EBADMSG;
			more = bytes[at] & TAG_MORE;
			at += used;
		}
	}
	return at == size ? 0 : -EBADMSG;
}
