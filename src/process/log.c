#include "process/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/own_files.h"
#include "base/text.h"
#include "base/times.h"

#define PREVIOUS LOG_FILE ".1"
#define SEARCH_LIMIT (64 * KIB)

int log_open(struct log *log, int directory, bool fresh, struct hc_error *error)
{
	if (fresh)
		renameat(directory, LOG_FILE, directory, PREVIOUS);
	log->directory = directory;
	log->descriptor =
		openat(directory, LOG_FILE,
		       O_RDWR | O_APPEND | O_CLOEXEC | O_NOFOLLOW | O_NOCTTY | O_NONBLOCK);
	if (!own_file_is_plain(log->descriptor)) {
		close_descriptor(&log->descriptor);
		log->descriptor = own_file_create(directory, LOG_FILE, O_RDWR | O_APPEND);
	}
	return log->descriptor < 0 ? error_system(error, "cannot open " LOG_FILE) : 0;
}

void log_printf(const struct log *log, const char *format, ...)
{
	char message[4096];
	va_list values;

	va_start(values, format);
	vsnprintf(message, sizeof(message), format, values);
	va_end(values);
	log_write(log, clock_wall(), message);
}

void log_write(const struct log *log, int64_t time, const char *message)
{
	AUTO_BUFFER struct buffer line = { 0 };

	buffer_printf(&line, "[%s] ", time_format_local(time, 6).text);
	text_put_visible(&line, message);
	buffer_put(&line, "\n", 1);
	log_trim(log);
	file_write(log->descriptor, line.data, line.size);
}

static off_t log_size(const struct log *log)
{
	struct stat file;

	return fstat(log->descriptor, &file) < 0 ? 0 : file.st_size;
}

/* Its last `limit` bytes. */
static void read_end(const struct log *log, size_t limit, struct buffer *text)
{
	char *room;

	buffer_clear(text);
	if ((room = buffer_reserve(text, limit))) {
		ssize_t size =
			pread(log->descriptor, room, limit, MAX(0, log_size(log) - (off_t)limit));

		text->size = (size_t)MAX(size, 0);
	}
}

/* A session and its command hold the file open, so it is emptied in place and not renamed. */
void log_trim(const struct log *log)
{
	AUTO_BUFFER struct buffer end = { 0 };

	if (log->directory < 0 || log_size(log) <= (off_t)LOG_LIMIT)
		return;
	read_end(log, LOG_LIMIT, &end);
	if (ftruncate(log->descriptor, 0) < 0)
		return;

	AUTO_CLOSE int previous = own_file_create(log->directory, PREVIOUS, O_WRONLY);

	file_write(previous, end.data, end.size);
}

const char *log_find_last(const struct log *log, const char *part, struct buffer *text)
{
	const char *found = NULL;
	size_t start = 0;

	read_end(log, SEARCH_LIMIT, text);
	for (size_t i = 0; i < text->size; i++) {
		if (text->data[i] != '\n')
			continue;
		text->data[i] = '\0';
		if (strstr(text->data + start, part))
			found = text->data + start;
		start = i + 1;
	}
	return found;
}
