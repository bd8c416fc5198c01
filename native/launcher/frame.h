/* A frame is its length in four bytes, the highest first, and then fields: KEY=VALUE and a NUL. A key may repeat, and
 * one that the reader does not know is passed over. */
#ifndef ULLAGE_FRAME_H
#define ULLAGE_FRAME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PROTOCOL_VERSION 1
#define MAX_REPORT_BYTES (16 << 10)
#define MAX_ORDER_BYTES (1 << 20)

/* From the launcher to the agent. It starts as all zeros. */
struct report {
    size_t length;
    bool overflowed;
    char bytes[sizeof(uint32_t) + MAX_REPORT_BYTES];
};

/* From the agent to the launcher. */
struct order {
    size_t length;
    char *fields;
};

/* Adds no more than max_length bytes of the value. */
void report_add_start(struct report *report, const char *key, const char *value, size_t max_length);
void report_add(struct report *report, const char *key, const char *value);
void report_add_number(struct report *report, const char *key, int64_t value);
bool report_send(struct report *report, int socket);

/* Blocks. Returns false at the end of the stream, and for a frame that is not well formed. */
bool order_receive(struct order *order, int socket);
void order_free(struct order *order);

/* Returns the next value of the key after the value `after`, or the first if that is NULL. */
const char *order_next(const struct order *order, const char *key, const char *after);
int64_t order_number(const struct order *order, const char *key, int64_t otherwise);
bool order_is(const struct order *order, const char *action);

#endif
