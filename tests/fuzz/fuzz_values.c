/* The values of options: times, sizes, durations, keys, selectors, lists of CPUs, addresses and
 * globs. */
#include <unistr.h>

#include "base/suggest.h"
#include "base/text.h"
#include "base/times.h"
#include "fleet/address.h"
#include "fuzz.h"
#include "host/cgroup_pattern.h"
#include "host/cpus.h"
#include "scan/keys.h"
#include "scan/selectors.h"
#include "settings/http_settings.h"

static bool read_time(const char *text, const char *other)
{
	struct hc_error error;
	int64_t time, again;

	if (time_parse(text, FUZZ_NOW, &time, &error) < 0)
		return false;
	require(time_parse(time_format(time).text, 0, &again, &error) == 0 && again == time);
	time_format_range(time, FUZZ_NOW);
	time_parse_range((struct typed_range){ other, text, "" }, FUZZ_NOW, &time, &again, &error);
	return true;
}

static bool read_quantity(const char *text)
{
	struct hc_error error;
	uint64_t size;
	int64_t duration;

	return (size_parse(text, &size, &error) == 0 && *size_format(size).text) +
	       (duration_parse(text, &duration, &error) == 0 && *duration_format(duration).text);
}

static bool read_list(const char *text)
{
	struct hc_error error;
	cpu_list cpus = { 0 };
	struct keys keys = { 0 };
	bool parsed = cpu_list_parse(text, &cpus, &error) == 0;

	array_free(&cpus);
	return parsed || keys_parse(text, &keys, &error) == 0;
}

static bool read_address(const char *text)
{
	struct hc_error error;

	http_host_is_loopback(text);
	return http_address_parse(text, &(union http_address){ 0 }, &error) == 0 ||
	       fleet_address_parse(text, &(struct fleet_address){ 0 }, &error) == 0;
}

/* Whatever else a name is taken for, it selects itself. */
static void read_selectors(const char *text, const char *other)
{
	struct selectors selectors = { 0 };
	struct selection selection = { 0 };
	struct hc_error error;

	for (enum selector selector = 0; selector < SELECTOR_COUNT; selector++)
		if (selectors_add(&selectors, &selection, selector, text, &error) == 0 &&
		    selector < SELECTOR_PID && selector != SELECTOR_CGROUP)
			require(selection_allows(&selection, selector, text));
	name_distance(text, other);
}

/* Whatever a name holds, it cannot spoil a terminal, a folded stack or a page. */
static void show(const char *text, size_t width)
{
	AUTO_BUFFER struct buffer visible = { 0 };
	AUTO_BUFFER struct buffer shown = { 0 };

	text_put_visible(&visible, text);
	text_put_cut_middle(&shown, buffer_text(&visible), width);
	require(text_width(buffer_text(&shown)) <= width);
	text_put_cut_end(&shown, buffer_text(&visible), width);
	text_put_frame(&shown, text);
	text_put_xml(&shown, buffer_text(&visible));
	require(!strpbrk(buffer_text(&shown), "\n\r\033"));
	text_put_valid(&shown, text);
	require(!u8_check((const uint8_t *)shown.data, shown.size));
}

bool fuzz_one(struct reader input)
{
	const char *text = fuzz_text(&input);
	const char *path = fuzz_text(&input);
	int readings =
		read_time(text, path) + read_quantity(text) + read_list(text) + read_address(text);

	read_selectors(text, path);
	show(text, strlen(path));
	return cgroup_pattern_matches(text, path) || readings > 0;
}

void fuzz_seeds(void)
{
	static const char *const seeds[] = {
		"1h30m ago",
		"-5 days",
		"yesterday 03:12:07.5",
		"2026-03-29T02:30:00.25+01:00",
		"2026-10-25 04:30",
		"@1798168327.25",
		"1598168327250",
		"now-1M+2w/d",
		("3:12pm CET" FUZZ_SEPARATOR "Dec  5 03:12:07"),
		"[05/Dec/2026:03:12:07 +0100]",
		"Sat 2026-12-05 03:12:07,123 UTC; 2h ago",
		"Sat Dec 05 2026 03:12:07 GMT+0100 (CET)",
		"12/25/2026, 3:12:07 AM",
		"20261205T031207Z",
		"1.5 GiB",
		"250µs",
		"0,2-3",
		"[::1]:9478",
		"cgroup,time:10s,field:args[0]",
		"https://me@[::1]:8443/db",
		("/a\\x2d[bc]/*" FUZZ_SEPARATOR "/a\\x2db/c/d"),
	};
	/* Only the selectors read this one, and they take any name. */
	static const char list[] =
		"0::/a,/sys/fs/cgroup/cpu/b, pod/c://d\\x2d[,]" FUZZ_SEPARATOR "/a/b";

	fuzz_seed_texts(seeds, LENGTH(seeds));
	fuzz_seed_refused(list, strlen(list));
}
