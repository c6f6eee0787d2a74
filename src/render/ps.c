#include "render/ps.h"

#include "base/clock.h"
#include "base/times.h"
#include "render/answer.h"
#include "render/text_table.h"

/* The clock alone within a day of the range's end; before that, the day and the minute. */
static void put_time(struct text_table *table, const struct task_list *lives, const char *mark,
		     int64_t time)
{
	if (time == 0)
		text_table_put(table, answer_name(NULL));
	else if (time > lives->coverage.until - DAY)
		text_table_printf(table, "%s%s", mark, time_format_clock(time, 3).text);
	else
		text_table_printf(table, "%s%.16s", mark, time_format_local(time, 0).text);
}

static void put_id(struct text_table *table, int32_t id, const char *mark)
{
	if (id < 0)
		text_table_put(table, "?");
	else
		text_table_printf(table, "%s%d", mark, id);
}

static void put_span(struct text_table *table, const struct task_list *lives,
		     const struct life *life)
{
	put_time(table, lives, "", life->start);
	if (!life->end)
		text_table_put(table, "alive");
	else if (life->rough_end)
		put_time(table, lives, "gone by ", life->end);
	else if (!life->start)
		put_time(table, lives, "until ", life->end);
	else
		text_table_put(table, duration_format(life->end - life->start).text);
}

static void put_life(struct text_table *table, const struct task_list *lives,
		     const struct life *life)
{
	put_id(table, life->pid, "");
	put_id(table, life->tid, life->reused ? "*" : "");
	put_id(table, life->ppid, "");
	put_span(table, lives, life);
	text_table_put(table, answer_name(task_list_comm(lives, life)));
	text_table_put(table, answer_name(task_list_text(lives, life->cgroup)));
	for (size_t i = 1; i < life->name_count; i++) {
		const struct life_name *name = &life->names[i];

		for (int id = 0; id < 3; id++)
			text_table_put(table, "");
		put_time(table, lives, "", name->time);
		text_table_put(table, name->exec ? "exec" : "rename");
		text_table_printf(table, "%s → %s",
				  answer_name(string_pool_get(&lives->strings, name[-1].text)),
				  answer_name(string_pool_get(&lives->strings, name->text)));
		text_table_put(table, "");
	}
}

int ps_print(const struct task_list *lives, uint64_t limit, size_t width, FILE *stream,
	     struct hc_error *error)
{
	AUTO_TEXT_TABLE struct text_table table = { 0 };
	size_t shown = answer_rows(lives->rows.count, limit);
	bool any_reused = false;

	answer_print_coverage(&lives->coverage, "Lost: ", stream);
	if (shown == 0)
		return 0;
	text_table_add_column(&table, "PID", COLUMN_NUMBER);
	text_table_add_column(&table, "TID", COLUMN_NUMBER);
	text_table_add_column(&table, "PPID", COLUMN_NUMBER);
	text_table_add_column(&table, "START", COLUMN_FIXED);
	text_table_add_column(&table, "LIVED", COLUMN_NUMBER);
	text_table_add_column(&table, "COMM", COLUMN_TEXT);
	text_table_add_column(&table, "CGROUP", COLUMN_PATH);
	for (size_t i = 0; i < shown; i++) {
		put_life(&table, lives, &lives->rows.items[i]);
		any_reused |= lives->rows.items[i].reused;
	}
	fputc('\n', stream);
	if (text_table_print(&table, stream, width, error) < 0)
		return -1;
	if (shown < lives->rows.count)
		fprintf(stream, "… and %s more\n", answer_count(lives->rows.count - shown).text);
	if (any_reused)
		fputs("* a reused id: another thread had it in this range too\n", stream);
	return 0;
}

static void put_json_time(struct json *json, const char *name, int64_t time)
{
	if (time == 0)
		json_put_null(json, name);
	else
		json_put_time(json, name, time);
}

static void put_json_life(struct json *json, const struct task_list *lives, const struct life *life)
{
	json_begin_object(json, NULL);
	json_put_id(json, "pid", life->pid);
	json_put_id(json, "tid", life->tid);
	json_put_id(json, "ppid", life->ppid);
	json_put_text(json, "comm", task_list_comm(lives, life));
	json_put_text(json, "cgroup", task_list_text(lives, life->cgroup));
	json_put_text(json, "container", task_list_text(lives, life->container));
	json_put_text(json, "pod", task_list_text(lives, life->pod));
	json_put_text(json, "unit", task_list_text(lives, life->unit));
	put_json_time(json, "start", life->start);
	put_json_time(json, "end", life->end);
	json_put_bool(json, "rough_start", life->rough_start);
	json_put_bool(json, "rough_end", life->end && life->rough_end);
	json_put_bool(json, "reused", life->reused);
	json_begin_array(json, "names");
	for (size_t i = 0; i < life->name_count; i++) {
		json_begin_object(json, NULL);
		put_json_time(json, "time", life->names[i].time);
		json_put_text(json, "name", string_pool_get(&lives->strings, life->names[i].text));
		json_put_bool(json, "exec", life->names[i].exec);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}

int ps_print_json(const struct task_list *lives, uint64_t limit, FILE *stream,
		  struct hc_error *error)
{
	struct json json = { .stream = stream };

	json_begin_object(&json, NULL);
	answer_put_json(&json, &lives->coverage);
	json_begin_array(&json, "rows");
	for (size_t i = 0; i < answer_rows(lives->rows.count, limit); i++)
		put_json_life(&json, lives, &lives->rows.items[i]);
	json_end_array(&json);
	json_end_object(&json);
	return json_finish(&json, error);
}
