#include "unit/unit.h"

#include "resolve/fields.h"
#include "resolve/resolver.h"
#include "scan/values.h"

#define COMMON                                                                 \
	"name: e\nID: 7\nformat:\n"                                            \
	"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n" \
	"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n"
#define FIELD(declaration, offset, size, is_signed) \
	"\tfield:" declaration ";\toffset:" #offset ";\tsize:" #size ";\tsigned:" #is_signed ";\n"
#define SWITCH_FORMAT                                                                             \
	"\nprint fmt: \"%s %d %s %d\", REC->prev_comm, REC->prev_pid, (REC->prev_state & 255) ? " \
	"__print_flags(REC->prev_state & 255, \"|\", { 0x01, \"S\" }, { 0x02, \"D\" }) : \"R\", " \
	"REC->next_pid\n"

/* A decoder of one event, and a chunk for it to fill. */
struct rig {
	struct hc_event event;
	struct field_choice choice;
	struct resolver resolver;
	struct buffer text;
	struct hc_error error;
};

static void put_word(struct buffer *body, const char *word)
{
	buffer_put(body, word, strlen(word) + 1);
}

static struct rig *rig_new(const char *system, const char *format)
{
	struct rig *rig = calloc(1, sizeof(*rig));
	const struct hc_event *events[] = { &rig->event };
	AUTO_BUFFER struct buffer body = { 0 };

	put_word(&body, "\x17\x08\x44tracing0.6");
	buffer_put(&body, "\0\x08\0\x10\0\0", 6);
	put_word(&body, "header_page");
	buffer_put_u64(&body, 0);
	put_word(&body, "header_event");
	buffer_put_u64(&body, 0);
	buffer_put_u32(&body, 0);
	buffer_put_u32(&body, 1);
	put_word(&body, system);
	buffer_put_u32(&body, 1);
	buffer_put_u64(&body, strlen(format));
	buffer_put(&body, format, strlen(format));

	rig->event.attr = (struct perf_event_attr){ .type = PERF_TYPE_TRACEPOINT, .config = 7 };
	rig->choice.all = true;
	rig->resolver.chunk = chunk_new();
	rig->resolver.tasks = hc_tasks_new(NULL);
	rig->resolver.cgroups = hc_cgroups_new(NULL);
	rig->resolver.fields = fields_new(
		&(struct fields_request){ &rig->choice, reader_make(body.data, body.size), true,
					  events, 1 },
		&rig->error);
	return rig;
}

static void rig_free(struct rig *rig)
{
	fields_free(rig->resolver.fields);
	hc_cgroups_free(rig->resolver.cgroups);
	hc_tasks_unref(rig->resolver.tasks);
	chunk_free(rig->resolver.chunk);
	buffer_free(&rig->text);
	free(rig);
}

/* " NAME=VALUE" for each field. The payload is copied, so that a read past its end is caught. */
static const char *decode(struct rig *rig, const void *payload, size_t size)
{
	AUTO_FREE void *copy = memcpy(malloc(size ?: 1), payload, size);
	struct hc_record sample = { .event = &rig->event,
				    .sample = { .payload = copy, .payload_size = size } };
	const struct chunk *chunk = rig->resolver.chunk;
	const struct chunk_value *list[MOST_VALUES];

	assert_done(rig->resolver.fields, rig->error);

	size_t count =
		values_list(chunk, fields_add(rig->resolver.fields, &rig->resolver, &sample), list);

	buffer_clear(&rig->text);
	for (size_t i = 0; i < count; i++) {
		buffer_printf(&rig->text, " %s=", value_name(chunk, list[i]));
		value_put_text(&rig->text, chunk, list[i]);
	}
	return buffer_text(&rig->text);
}

static void a_switch_reads_alike_in_every_layout(UNUSED void **state)
{
	const struct {
		uint32_t common[2];
		char comm[16];
		int32_t pid, padding;
		int64_t state;
		int32_t next;
	} usual = { .comm = "gzip", 41, -1, 2, 42 };
	const struct {
		uint32_t common[3];
		char comm[16];
		int32_t pid, state, next;
	} other = { .comm = "gzip", 41, 2, 42 };
	struct rig *first =
		rig_new("sched",
			COMMON "\n" FIELD("char prev_comm[16]", 8, 16, 0)
				FIELD("pid_t prev_pid", 24, 4, 1) FIELD("long prev_state", 32, 8, 1)
					FIELD("pid_t next_pid", 40, 4, 1) SWITCH_FORMAT);
	struct rig *second =
		rig_new("sched",
			COMMON FIELD("unsigned char common_preempt_lazy_count", 8, 1, 0) "\n" FIELD(
				"char prev_comm[16]", 12, 16, 0) FIELD("pid_t prev_pid", 28, 4, 1)
				FIELD("unsigned int prev_state", 32, 4, 0)
					FIELD("pid_t next_pid", 36, 4, 1) SWITCH_FORMAT);
	const char *expected = " prev_comm=gzip prev_pid=41 prev_state=D next_pid=42";

	assert_string_equal(decode(first, &usual, sizeof(usual)), expected);
	assert_string_equal(decode(second, &other, sizeof(other)), expected);
	rig_free(first);
	rig_free(second);
}

static const char every_shape[] = COMMON "\n" FIELD("__data_loc char[] path", 8, 4, 0)
	FIELD("__rel_loc char[] near", 12, 4, 0) FIELD("short small", 16, 2, 1)
		FIELD("unsigned short vec", 18, 2, 0) FIELD("__u8 saddr[4]", 20, 4, 0)
			FIELD("dev_t dev", 24, 4, 0) FIELD("unsigned int pair[2]", 28, 8, 0) FIELD(
				"u8 raw[2]", 36, 2,
				0) "\nprint fmt: \"100%% %s %pI4 %x\", __print_symbolic(REC->vec, "
				   "{ 0, \"HI\" }, { 1, \"TIMER\" }), REC->saddr, REC->pair[0]\n";

static const struct {
	uint32_t common[2], path, near;
	int16_t small, vec;
	uint8_t saddr[4];
	uint32_t dev, pair[2];
	uint8_t raw[2];
	char text[10];
} shapes = { .path = 5 << 16 | 38,
	     3 << 16 | 27,
	     -2,
	     1,
	     { 10, 0, 0, 1 },
	     8 << 20 | 3,
	     { 255, 16 },
	     { 0xab, 1 },
	     "/bin\0sh" };

static void each_shape_of_field_is_shown_as_the_kernel_prints_it(UNUSED void **state)
{
	struct rig *rig = rig_new("test", every_shape);

	assert_string_equal(decode(rig, &shapes, sizeof(shapes)),
			    " path=/bin near=sh small=-2 vec=TIMER saddr=10.0.0.1 dev=8,3 "
			    "pair[0]=0xff pair[1]=0x10 raw=ab01");
	rig_free(rig);
}

static void a_field_that_the_payload_lacks_is_left_out(UNUSED void **state)
{
	struct rig *rig = rig_new("test", every_shape);

	assert_string_equal(decode(rig, &shapes, 19), " small=-2");
	rig_free(rig);
}

static void damaged_formats_and_payloads_do_no_harm(UNUSED void **state)
{
	uint64_t seed = 6;
	int decoded = 0;

	for (int round = 0; round < 40; round++) {
		char format[sizeof(every_shape)];

		memcpy(format, every_shape, sizeof(format));
		for (int i = 0; i < 3; i++)
			format[random_below(&seed, sizeof(format) - 1)] =
				"0199-[(;"[random_below(&seed, 8)];

		struct rig *rig = rig_new("test", format);

		for (int i = 0; rig->resolver.fields && i < 50; i++) {
			uint8_t payload[sizeof(shapes)];

			memcpy(payload, &shapes, sizeof(payload));
			payload[random_below(&seed, sizeof(payload))] =
				(uint8_t)random_below(&seed, 256);
			decoded += *decode(rig, payload,
					   random_below(&seed, sizeof(payload) + 1)) != '\0';
		}
		rig_free(rig);
	}
	assert_true(decoded > 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_switch_reads_alike_in_every_layout),
		cmocka_unit_test(each_shape_of_field_is_shown_as_the_kernel_prints_it),
		cmocka_unit_test(a_field_that_the_payload_lacks_is_left_out),
		cmocka_unit_test(damaged_formats_and_payloads_do_no_harm),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
