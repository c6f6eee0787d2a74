#include "fleet/cursor.h"

#include <xxhash.h>

#include "base/checked_path.h"
#include "base/staged_file.h"
#include "base/units.h"
#include "chunk/plausible.h"
#include "fleet/wire.h"

#define CURSOR_FILE "cursor"
#define BATCH_FILE "batch"
#define TEMPORARY_FILE "writing"
#define FILE_LIMIT GIB

/* A file is a checksum, and then parts that each begin with their size. */
static int save(int directory, const char *name, const struct fleet_cursor *cursor,
		const struct buffer *rows, size_t count, struct hc_error *error)
{
	AUTO_BUFFER struct buffer parts = { 0 };

	buffer_put_u64(&parts, 0);
	buffer_put_varint(&parts, sizeof(*cursor));
	buffer_put(&parts, cursor, sizeof(*cursor));
	for (size_t i = 0; i < count; i++) {
		buffer_put_varint(&parts, rows[i].size);
		buffer_put(&parts, rows[i].data, rows[i].size);
	}
	if (parts.failed)
		return error_memory(error);

	uint64_t checksum =
		XXH3_64bits(parts.data + sizeof(checksum), parts.size - sizeof(checksum));

	memcpy(parts.data, &checksum, sizeof(checksum));
	if (file_replace(directory, TEMPORARY_FILE, name, &parts, SYNC_NAME) < 0)
		return error_system(error, "cannot write session-" FLEET_SESSION "/%s in the base",
				    name);
	return 0;
}

static bool is_plausible(const struct fleet_cursor *cursor)
{
	return (uint64_t)cursor->until < LATEST_TIME && (uint64_t)cursor->expired_ns < LATEST_TIME;
}

static int load(int directory, const char *name, struct fleet_cursor *cursor, struct buffer *rows,
		size_t count, struct hc_error *error)
{
	AUTO_BUFFER struct buffer file = { 0 };

	if (own_file_read(directory, name, FILE_LIMIT, &file, error) < 0)
		return error->code == ENOENT ? 0 : error_prefix(error, "session-" FLEET_SESSION);

	struct reader parts = reader_make(file.data, file.size);
	uint64_t checksum = reader_u64(&parts);
	bool is_whole = !parts.failed && checksum == XXH3_64bits(parts.next, parts.left);
	struct reader part = wire_string(&parts);
	struct fleet_cursor saved = { 0 };

	reader_copy(&part, &saved, MIN(part.left, sizeof(saved)));
	if (!is_whole || !is_plausible(&saved))
		return error_set(error, EBADMSG,
				 "session-" FLEET_SESSION "/%s in the base is damaged", name);
	*cursor = saved;
	cursor->failure[sizeof(cursor->failure) - 1] = '\0';
	for (size_t i = 0; i < count; i++) {
		part = wire_string(&parts);
		buffer_put(&rows[i], part.next, part.left);
		if (rows[i].failed)
			return error_memory(error);
	}
	return 1;
}

int cursor_load(int directory, struct fleet_cursor *cursor, struct hc_error *error)
{
	return load(directory, CURSOR_FILE, cursor, NULL, 0, error);
}

int cursor_save(int directory, const struct fleet_cursor *cursor, struct hc_error *error)
{
	return save(directory, CURSOR_FILE, cursor, NULL, 0, error);
}

int packed_batch_load(int directory, struct packed_batch *packed, struct hc_error *error)
{
	return load(directory, BATCH_FILE, &packed->next, packed->rows, FLEET_TABLE_COUNT, error);
}

int packed_batch_save(int directory, const struct packed_batch *packed, struct hc_error *error)
{
	return save(directory, BATCH_FILE, &packed->next, packed->rows, FLEET_TABLE_COUNT, error);
}

void packed_batch_remove(int directory)
{
	unlinkat(directory, BATCH_FILE, 0);
}

void packed_batch_free(struct packed_batch *packed)
{
	for (size_t i = 0; i < FLEET_TABLE_COUNT; i++)
		buffer_free(&packed->rows[i]);
}

void cursor_skip_expired(struct fleet_cursor *cursor, int64_t oldest, int64_t now)
{
	if (cursor->until && cursor->until < oldest) {
		cursor->expired_ns += oldest - cursor->until;
		cursor->expired_since = cursor->until;
		cursor->expired_until = oldest;
		cursor->expired_noticed = now;
	}
	cursor->until = MAX(cursor->until, oldest);
}

int cursor_observe(const char *base, int64_t oldest, struct fleet_cursor *cursor,
		   struct hc_error *error)
{
	struct fleet_cursor ahead = { 0 };
	struct path_text path = path_format("%s/session-" FLEET_SESSION, base);
	AUTO_CLOSE int directory =
		checked_open(path.text, O_RDONLY | O_DIRECTORY | O_NOFOLLOW, error);

	if (directory < 0)
		return -1;
	/* A waiting batch is safe from retention, and goes only after the cursor has moved. */
	if (load(directory, BATCH_FILE, &ahead, NULL, 0, error) < 0 ||
	    cursor_load(directory, cursor, error) < 0)
		return -1;
	if (ahead.until < cursor->until)
		ahead = *cursor;
	cursor_skip_expired(&ahead, oldest, clock_wall());
	cursor->expired_ns = ahead.expired_ns;
	cursor->expired_since = ahead.expired_since;
	cursor->expired_until = ahead.expired_until;
	cursor->expired_noticed = ahead.expired_noticed;
	return 0;
}
