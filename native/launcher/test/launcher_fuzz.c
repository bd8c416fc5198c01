/* Any bytes as an order from the agent, and as the launcher's arguments. */
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "frame.h"
#include "invocation.h"

static void read_as_order(const uint8_t *bytes, size_t size) {
    int ends[2];
    struct order order;
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0 || write(ends[0], bytes, size) < 0) {
        abort();
    }
    close(ends[0]);
    while (order_receive(&order, ends[1])) {
        for (const char *value = NULL; (value = order_next(&order, "env", value));) {
            if (value + strlen(value) >= order.fields + order.length) {
                abort();
            }
        }
        order_number(&order, "status", order_is(&order, "exit"));
        order_free(&order);
    }
    close(ends[1]);
}

static void read_as_arguments(const uint8_t *bytes, size_t size) {
    char *text = calloc(size + 1, 1), **arguments = calloc(size + 3, sizeof *arguments);
    int count = 0;
    memcpy(text, bytes, size);
    for (char *word = text; word <= text + size; word += strlen(word) + 1) {
        arguments[count++] = word;
    }
    struct invocation invocation = invocation_read(count, arguments, 1);
    struct report report = {0};
    for (int at = 0; at < invocation.option_count; at++) {
        report_add(&report, "option", invocation.options[at]);
    }
    if (invocation.command > arguments + count || invocation.give_up_ns < 1 || report.length > MAX_REPORT_BYTES) {
        abort();
    }
    free(arguments);
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    read_as_order(bytes, size);
    read_as_arguments(bytes, size);
    return 0;
}
