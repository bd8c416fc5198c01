#include "frame.h"

#include <arpa/inet.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

void report_add_start(struct report *report, const char *key, const char *value, size_t max_length) {
    size_t key_length = strlen(key), value_length = strnlen(value, max_length);
    if (key_length + value_length + 2 > MAX_REPORT_BYTES - report->length) {
        report->overflowed = true;
        return;
    }
    char *end = mempcpy(report->bytes + sizeof(uint32_t) + report->length, key, key_length);
    *end++ = '=';
    *(char *)mempcpy(end, value, value_length) = '\0';
    report->length += key_length + value_length + 2;
}

void report_add(struct report *report, const char *key, const char *value) {
    report_add_start(report, key, value, strlen(value));
}

void report_add_number(struct report *report, const char *key, int64_t value) {
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, value);
    report_add(report, key, text);
}

bool report_send(struct report *report, int socket) {
    uint32_t header = htonl((uint32_t)report->length);
    memcpy(report->bytes, &header, sizeof header);
    for (size_t sent = 0, size = sizeof header + report->length; sent < size;) {
        ssize_t count = send(socket, report->bytes + sent, size - sent, MSG_NOSIGNAL);
        if (count < 0 && errno != EINTR) {
            return false;
        }
        sent += count < 0 ? 0 : (size_t)count;
    }
    return true;
}

/* A stop and a continue can interrupt it, though the launcher has no handlers. */
static bool receive_all(int socket, void *into, size_t size) {
    for (size_t have = 0; have < size;) {
        ssize_t count = recv(socket, (char *)into + have, size - have, 0);
        if (count == 0 || (count < 0 && errno != EINTR)) {
            return false;
        }
        have += count < 0 ? 0 : (size_t)count;
    }
    return true;
}

bool order_receive(struct order *order, int socket) {
    uint32_t header;
    *order = (struct order){0};
    if (!receive_all(socket, &header, sizeof header) || header == 0 || ntohl(header) > MAX_ORDER_BYTES) {
        return false;
    }
    order->length = ntohl(header);
    order->fields = malloc(order->length);
    if (!order->fields || !receive_all(socket, order->fields, order->length) || order->fields[order->length - 1]) {
        order_free(order);
        return false;
    }
    return true;
}

void order_free(struct order *order) {
    free(order->fields);
    *order = (struct order){0};
}

const char *order_next(const struct order *order, const char *key, const char *after) {
    size_t key_length = strlen(key);
    const char *field = after ? after + strlen(after) + 1 : order->fields;
    for (; field < order->fields + order->length; field += strlen(field) + 1) {
        if (strncmp(field, key, key_length) == 0 && field[key_length] == '=') {
            return field + key_length + 1;
        }
    }
    return NULL;
}

int64_t order_number(const struct order *order, const char *key, int64_t otherwise) {
    const char *value = order_next(order, key, NULL);
    return value ? strtoll(value, NULL, 10) : otherwise;
}

bool order_is(const struct order *order, const char *action) {
    const char *value = order_next(order, "do", NULL);
    return value && strcmp(value, action) == 0;
}
