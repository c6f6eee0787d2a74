/* A config: its grammar, every section, `run` lines and conditions. */
#include "fuzz.h"
#include "settings/config.h"

/* History is started with these words, so it must accept what the daemon did. */
static void require_history_starts(const struct plan *plan)
{
	struct history_settings settings = history_defaults;
	int count;
	AUTO_FREE char **words = plan_arguments(plan, (const char *[]){ NULL }, &count);

	for (int i = 0; i < count; i++)
		require(keys_read_word(history_keys, &settings, words[i], NULL) == 0);
	require(history_settings_check(&settings, &(struct hc_error){ 0 }) == 0);
}

bool fuzz_one(struct reader input)
{
	AUTO_CONFIG struct config config = { 0 };
	struct hc_error error;

	if (config_parse(&config, "conf", (const char *)input.next, input.left, &error) < 0) {
		require(strncmp(error.message, "conf:", strlen("conf:")) == 0);
		return false;
	}
	for (const char *warning = NULL; (warning = config_next_warning(&config, warning));)
		fuzz_touch(warning);
	array_for_each(plan, &config.sessions)
		if (plan->is_history)
			require_history_starts(plan);
	return true;
}

void fuzz_seeds(void)
{
	static const char *const seeds[] = {
		"[daemon]\nbase = /var/lib/hindcast\nlisten = [::1]:9478 # on\ntoken-file = /t\n"
		"tls-certificate = /c\ntls-key = /k\n[fleet]\nurl = https://me@host:8443/db\n"
		"password-file = \"/p q\"\ninterval = 1m\n",
		"\xef\xbb\xbf[History]\r\ncgroup = /a\\x2db/*\r\nevent = cpu-clock\r\nfrequency = "
		"99 Hz\r\n"
		"unwind = fp\r\nwaits = on\r\nwait-threshold = 2ms\r\nmax-size = 1 GB\r\nmax-age = "
		"7d",
		"[session-a]\nrun = -m 20M -e sched:* --filter pid>1 --overwrite --switch-output "
		"-a\n"
		"[session-b]\nrun = -e cs,faults -G a,b -c 10 -C 0-1 -z3 --call-graph dwarf,4096 "
		"\\\n"
		" --switch-output=1G --switch-max-files 2 -k mono -D 5 --mmap-flush 1K\n"
		"[session-c]\nrun = -F 99 -g -p 1,2 --max-size 1M --switch-output-event oom:* -d "
		"-T\n",
		"[monitor-pods]\ncgroup = /kubepods.slice/*/*\nevents = cycles,instructions\n"
		"cache = on\n[report \"a\"]\nchildren = no\n",
		"[history]\n[session-a]\nrun = -a --switch-output\n[trigger-stall]\n"
		"when = cpu-pressure > 20% for 5s\ncgroup = /a\nbefore = 60s\nafter = 15s\n"
		"cooldown = 10m\nsignal = a\n[trigger-faults]\nwhen = page-faults > 50k/s\n"
		"[trigger-oom]\nwhen = oom:mark_victim\nfilter = pid > 1\n",
	};

	fuzz_seed_texts(seeds, LENGTH(seeds));
}
