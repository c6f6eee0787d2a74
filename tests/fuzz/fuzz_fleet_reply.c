/* ClickHouse's replies, a part each: hosts, spans, losses, and then sums or readings. */
#include "cli/commands.h"
#include "fleet/wire.h"
#include "fuzz.h"
#include "stand_ins.h"

#define FLEET "--fleet", "http://127.0.0.1:1", "--at", "@1798168327"

bool fuzz_one(struct reader input)
{
	char *report[] = { "report", FLEET, "--by", "host,symbol", "--children", NULL };
	char *stat[] = { "stat", FLEET, NULL };
	bool is_stat = reader_u8(&input) % 2;

	stand_ins.replies = input;
	return (is_stat ? command_stat(LENGTH(stat) - 1, stat)
			: command_report(LENGTH(report) - 1, report)) == EXIT_SUCCESS;
}

/*
 * A letter for each column: 1, 4 or 8 bytes of the number 1, a string, a time in seconds, one
 * before or after the range, an absurd one, or the reply's end.
 */
static void seed(uint8_t choice, const char *columns)
{
	AUTO_BUFFER struct buffer replies = { 0 };

	buffer_put(&replies, &choice, 1);
	for (const char *column = columns; *column; column++)
		if (*column == 's')
			wire_put_text(&replies, "/a");
		else if (*column == 't')
			buffer_put_u32(&replies, FUZZ_NOW / SECOND);
		else if (*column == '<' || *column == '>')
			buffer_put_u64(&replies, FUZZ_NOW + (*column == '<' ? -MINUTE : MINUTE));
		else if (*column == '!')
			buffer_put_u64(&replies, INT64_MAX);
		else if (*column == ';')
			buffer_printf(&replies, FUZZ_SEPARATOR);
		else
			buffer_put(&replies, &(uint64_t){ 1 }, (size_t)(*column - '0'));
	(strchr(columns, '!') ? fuzz_seed_refused : fuzz_seed)(replies.data, replies.size);
}

void fuzz_seeds(void)
{
	seed(0, "s88;<>;s<>8;t88s1818s;81s1s1s1118");
	seed(1, "s88;<>;s<>8;ssssss4s118811");
	seed(0, "s88;<!;s<>8;t88s1818s;81s1s1s1118");
	seed(0, "s88;<>;s<!8;t88s1818s;81s1s1s1118");
}
