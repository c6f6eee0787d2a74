/* The always-on recorder: samples, named as they arrive, go to the store once a second. */
#pragma once

#include "history/history_options.h"
#include "sampling/trigger_notice.h"

struct history;

/* Checks what can be checked without recording: the event's name, the rate and the limits. */
int history_check(const struct history_options *options, struct hc_error *error);

/* Samples are being taken when this returns. Borrows the strings. Start no thread before. */
struct history *history_start(const struct history_options *options, struct hc_error *error);

/* Records until `descriptor` is readable. It may be called again, and should be promptly. */
int history_run(struct history *history, int descriptor, struct hc_error *error);

/* Puts other monitors in force, with no break in the recording. */
int history_set_monitors(struct history *history, const monitor_rules *rules,
			 struct hc_error *error);

/* Marks the firing, and samples faster for as long as this or any other notice asks. */
void history_apply_trigger_notice(struct history *history, const struct trigger_notice *notice);

/* Writes what is left, seals the store and frees the recorder. */
int history_stop(struct history *history, struct hc_error *error);
