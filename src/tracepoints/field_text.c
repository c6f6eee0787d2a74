#include "tracepoints/field_text.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <seccomp.h>

enum {
	SLEEPING_STATES = 0xff, /* the bit above them says that the task was preempted */
	MINOR_BITS = 20,
	MOST_BYTES = 256,
};

static void put_flags(struct buffer *text, const struct field_format *format, uint64_t bits)
{
	size_t start = text->size;

	for (uint32_t i = 0; i < format->label_count; i++) {
		const struct field_label *label = &format->labels[i];

		if (label->number && (bits & label->number) == label->number) {
			buffer_printf(text, "%s%s", text->size > start ? "|" : "", label->text);
			bits &= ~label->number;
		}
	}
	if (bits && text->size > start)
		buffer_printf(text, "|%#" PRIx64, bits);
}

static void put_symbol(struct buffer *text, const struct field_format *format, uint64_t number)
{
	for (uint32_t i = 0; i < format->label_count; i++)
		if (format->labels[i].number == number) {
			buffer_printf(text, "%s", format->labels[i].text);
			return;
		}
}

void field_put_label(struct buffer *text, const struct field_format *format, uint64_t number)
{
	if (format->wording == WORDING_SYMBOL)
		put_symbol(text, format, number & format->label_mask);
	else if (format->wording == WORDING_FLAGS)
		put_flags(text, format, number & format->label_mask);
	else if (format->wording == WORDING_TASK_STATE && (number & SLEEPING_STATES))
		put_flags(text, format, number);
	else if (format->wording == WORDING_TASK_STATE)
		buffer_printf(text, "R%s", number ? "+" : "");
	else if (format->wording == WORDING_DEVICE)
		buffer_printf(text, "%" PRIu64 ",%" PRIu64, number >> MINOR_BITS,
			      number & ((1U << MINOR_BITS) - 1));
}

void field_put_syscall(struct buffer *text, uint64_t number, bool is_native)
{
	AUTO_FREE char *name =
		is_native && number <= INT32_MAX
			? seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, (int)number)
			: NULL;

	if (name)
		buffer_printf(text, "%s", name);
	else
		buffer_printf(text, "%" PRId64, (int64_t)number);
}

static bool put_ip_address(struct buffer *text, struct reader bytes)
{
	char words[INET6_ADDRSTRLEN];

	if (bytes.left != sizeof(struct in_addr) && bytes.left != sizeof(struct in6_addr))
		return false;
	inet_ntop(bytes.left == sizeof(struct in_addr) ? AF_INET : AF_INET6, bytes.next, words,
		  sizeof(words));
	buffer_printf(text, "%s", words);
	return true;
}

static bool put_socket_address(struct buffer *text, struct reader bytes)
{
	uint16_t family = reader_u16(&bytes);
	uint16_t port = ntohs(reader_u16(&bytes));
	bool is_long = family == AF_INET6;

	if (is_long)
		reader_u32(&bytes); /* the flow label */

	struct reader address =
		reader_part(&bytes, is_long ? sizeof(struct in6_addr) : sizeof(struct in_addr));

	if (address.failed || (!is_long && family != AF_INET))
		return false;
	buffer_printf(text, "%s", is_long ? "[" : "");
	put_ip_address(text, address);
	buffer_printf(text, "%s:%u", is_long ? "]" : "", port);
	return true;
}

void field_put_bytes(struct buffer *text, const struct field_format *format, struct reader bytes)
{
	if (format->shape == SHAPE_TEXT) {
		buffer_put(text, bytes.next, strnlen((const char *)bytes.next, bytes.left));
		return;
	}
	if ((format->shape == SHAPE_IP_ADDRESS && put_ip_address(text, bytes)) ||
	    (format->shape == SHAPE_SOCKET_ADDRESS && put_socket_address(text, bytes)))
		return;
	for (size_t i = 0; i < MIN(bytes.left, MOST_BYTES); i++)
		buffer_printf(text, "%02x", bytes.next[i]);
	if (bytes.left > MOST_BYTES)
		buffer_printf(text, "…");
}
