#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "check.h"
#include "frame.h"

static bool receives(const char *bytes, size_t size) {
    int ends[2];
    struct order order;
    CHECK_EQUAL(0, socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    CHECK_EQUAL(size, write(ends[0], bytes, size));
    close(ends[0]);
    bool received = order_receive(&order, ends[1]);
    order_free(&order);
    close(ends[1]);
    return received;
}

static void what_is_sent_reads_back(void) {
    static struct report report;
    int ends[2];
    struct order order;
    CHECK_EQUAL(0, socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    report_add(&report, "env", "A=\xff\n");
    report_add_start(&report, "do", "exit-and-more", 4);
    report_add(&report, "env", "");
    report_add_number(&report, "status", -75);
    CHECK_EQUAL(true, report_send(&report, ends[0]) && order_receive(&order, ends[1]));
    const char *first = order_next(&order, "env", NULL), *second = order_next(&order, "env", first);
    CHECK_EQUAL(0, strcmp(first, "A=\xff\n") || strcmp(second, "") || order_next(&order, "env", second));
    CHECK_EQUAL(true, order_is(&order, "exit"));
    CHECK_EQUAL(-75, order_number(&order, "status", 0));
    CHECK_EQUAL(9, order_number(&order, "stat", 9));
    order_free(&order);
}

static void a_report_never_outgrows_its_frame(void) {
    static struct report report;
    static char value[MAX_REPORT_BYTES];
    memset(value, 'x', MAX_REPORT_BYTES - sizeof "k=");
    report_add(&report, "k", value);
    CHECK_EQUAL(false, report.overflowed);
    report_add(&report, "k", "");
    CHECK_EQUAL(true, report.overflowed);
    CHECK_EQUAL(MAX_REPORT_BYTES, report.length);
}

int main(void) {
    what_is_sent_reads_back();
    a_report_never_outgrows_its_frame();
    CHECK_EQUAL(true, receives("\0\0\0\3a=\0", 7));
    CHECK_EQUAL(false, receives("\0\0\0\3a=b", 7));
    CHECK_EQUAL(false, receives("\0\0\0\4a=\0", 7));
    CHECK_EQUAL(false, receives("\0\0\0\0", 4));
    CHECK_EQUAL(false, receives("\x7f\0\0\0a=\0", 7));
}
