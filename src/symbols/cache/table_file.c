#include "symbols/cache/table_file.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "base/file.h"

struct file_header {
	uint64_t index_size; /* of the table up to its names */
	uint64_t index_checksum;
};

static size_t index_size_of(const struct symbol_table *table)
{
	return (size_t)(table->names - (const char *)table->header);
}

static uint64_t file_size_of(uint64_t index_size, uint64_t names_size)
{
	return sizeof(struct file_header) + index_size + names_size +
	       name_page_count(names_size) * sizeof(uint64_t);
}

uint64_t table_file_size(const struct symbol_table *table)
{
	return file_size_of(index_size_of(table), table->header->names_size);
}

static size_t page_length(uint64_t names_size, size_t number)
{
	return MIN(names_size - number * NAME_PAGE_SIZE, sizeof(struct name_page) - 1);
}

static uint64_t page_checksum(uint64_t content, size_t number, const char *text, size_t length)
{
	return XXH3_64bits_withSeed(text, length, content + number + 1);
}

bool table_file_write(int file, uint64_t content, const struct symbol_table *table)
{
	size_t index_size = index_size_of(table);
	size_t names_size = table->header->names_size;
	struct file_header header = { index_size,
				      XXH3_64bits_withSeed(table->header, index_size, content) };
	AUTO_BUFFER struct buffer checksums = { 0 };

	if (file_write(file, &header, sizeof(header)) < 0 ||
	    file_write(file, table->header, index_size) < 0)
		return false;
	for (size_t done = 0; done < names_size; done += MIB) {
		size_t size = MIN(names_size - done, MIB);

		for (size_t i = done / NAME_PAGE_SIZE; i < name_page_count(done + size); i++) {
			uint64_t checksum =
				page_checksum(content, i, table->names + i * NAME_PAGE_SIZE,
					      page_length(names_size, i));

			buffer_put(&checksums, &checksum, sizeof(checksum));
		}
		if (file_write(file, table->names + done, size) < 0)
			return false;
		/* Or else all of the table would be resident at once. It stays in its memfd. */
		madvise((void *)table->header, index_size + done, MADV_DONTNEED);
	}
	return !checksums.failed && file_write(file, checksums.data, checksums.size) == 0;
}

static bool read_at(int file, void *bytes, size_t size, uint64_t offset)
{
	return pread(file, bytes, size, (off_t)offset) == (ssize_t)size;
}

struct symbol_table *table_file_read_index(int file, uint64_t content)
{
	struct file_header header;
	struct stat status;

	if (fstat(file, &status) < 0 || !read_at(file, &header, sizeof(header), 0) ||
	    header.index_size > (uint64_t)status.st_size)
		return NULL;

	size_t size = header.index_size;
	void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct symbol_table *table = NULL;

	if (bytes == MAP_FAILED)
		return NULL;
	if (read_at(file, bytes, size, sizeof(header)) &&
	    XXH3_64bits_withSeed(bytes, size, content) == header.index_checksum)
		table = symbol_table_adopt_index(bytes, size);
	else
		munmap(bytes, size);
	if (table && file_size_of(size, table->header->names_size) != (uint64_t)status.st_size)
		symbol_table_free(TAKE(table));
	return table;
}

struct table_layout table_file_layout(uint64_t content, const struct symbol_table *index)
{
	return (struct table_layout){ content, sizeof(struct file_header) + index->size,
				      index->header->names_size };
}

bool table_file_read_page(int file, const struct table_layout *layout, size_t number,
			  struct name_page *page)
{
	size_t length = page_length(layout->names_size, number);
	uint64_t checksum;

	page->text[length] = '\0';
	return read_at(file, page->text, length, layout->names_offset + number * NAME_PAGE_SIZE) &&
	       read_at(file, &checksum, sizeof(checksum),
		       layout->names_offset + layout->names_size + number * sizeof(checksum)) &&
	       checksum == page_checksum(layout->content, number, page->text, length);
}
