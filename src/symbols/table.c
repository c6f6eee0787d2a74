#include "symbols/table.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/reader.h"

static bool find_parts(struct table *table, struct reader *reader)
{
	const struct table_header *header = reader_bytes(reader, sizeof(*header));

	if (!header || header->build_id[BUILD_ID_TEXT_SIZE - 1] || !header->names_size)
		return false;
	table->header = header;
	table->symbols = reader_items(reader, header->symbol_count, sizeof(*table->symbols));
	table->code = reader_items(reader, header->code_count, sizeof(*table->code));
	table->rules = reader_items(reader, header->rule_count, sizeof(*table->rules));
	table->names = reader_bytes(reader, header->names_size);
	return !reader->failed && !table->names[header->names_size - 1];
}

struct table *table_map(int descriptor)
{
	AUTO_FREE struct table *table = malloc(sizeof(*table));
	struct stat status;

	if (!table || fstat(descriptor, &status) < 0)
		return NULL;
	table->size = (size_t)status.st_size;

	void *bytes = mmap(NULL, table->size, PROT_READ, MAP_PRIVATE, descriptor, 0);
	struct reader reader = reader_make(bytes, table->size);

	if (bytes == MAP_FAILED)
		return NULL;
	if (!find_parts(table, &reader)) {
		munmap(bytes, table->size);
		return NULL;
	}
	return TAKE(table);
}

struct table *table_copy(const void *bytes, size_t size)
{
	AUTO_CLOSE int file = memfd_create("hindcast-symbols", MFD_CLOEXEC);

	return file < 0 || file_write(file, bytes, size) < 0 ? NULL : table_map(file);
}

void table_free(struct table *table)
{
	if (!table)
		return;
	munmap((void *)table->header, table->size);
	free(table);
}

static uint32_t value_at(const struct table_range *ranges, uint32_t count, uint64_t offset)
{
	if (count == 0 || offset < ranges->start || offset > UINT32_MAX)
		return 0;
	while (count > 1) {
		uint32_t half = count / 2;

		ranges += ranges[half].start <= offset ? half : 0;
		count -= half;
	}
	return ranges->value;
}

const char *table_symbol(const struct table *table, uint64_t offset)
{
	uint32_t name = value_at(table->symbols, table->header->symbol_count, offset);

	return name < table->header->names_size ? table->names + name : "";
}

const struct rule *table_rule(const struct table *table, uint64_t offset)
{
	uint32_t index = value_at(table->code, table->header->code_count, offset) - 1;

	return index < table->header->rule_count ? &table->rules[index] : NULL;
}
