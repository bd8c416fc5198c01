#include <string.h>

#include "check.h"
#include "invocation.h"

#define READ(...) read_words((char *[]){"ullage", __VA_ARGS__, NULL})

static struct invocation read_words(char **words) {
    int count = 0;
    while (words[count]) {
        count++;
    }
    return invocation_read(count, words, 100);
}

static void finds_the_command(void) {
    CHECK_EQUAL(0, strcmp("xz", READ("--run-dir", "run", "-ojson", "batch", "--detach", "xz", "-h").command[0]));
    CHECK_EQUAL(0, strcmp("run", READ("run", "--priority", "-1", "--name=a", "run").command[0]));
    CHECK_EQUAL(0, strcmp("--wait", READ("run", "--nonsense", "--", "--wait", "1s").command[0]));
    CHECK_EQUAL(0, strcmp("there", READ("run", "--run-dir=there", "xz", "--run-dir", "here").run_dir));
    CHECK_EQUAL(false, READ("batch", "xz", "--help").help);
    CHECK_EQUAL(true, READ("batch", "--help").help);
    CHECK_EQUAL(VERB_OTHER, READ("delete", "run").verb);
    CHECK_EQUAL(VERB_OTHER, READ("--state-dir", "batch", "get").verb);
}

static void knows_how_long_to_wait(void) {
    CHECK_EQUAL(100, READ("run", "xz").give_up_ns);
    CHECK_EQUAL(100 + 1500 * NS_PER_MS, READ("run", "--wait", "1.5s", "xz").give_up_ns);
    CHECK_EQUAL(NEVER, READ("batch", "xz").give_up_ns);
    CHECK_EQUAL(100, READ("batch", "--deadline", "soon", "xz").give_up_ns);
    CHECK_EQUAL(5400 * NS_PER_S + 20 * NS_PER_MS, duration_ns("1h30m20ms"));
    CHECK_EQUAL(86400 * NS_PER_S, duration_ns("1d"));
    CHECK_EQUAL(-1, duration_ns("5"));
    CHECK_EQUAL(-1, duration_ns(""));
    CHECK_EQUAL(-1, duration_ns("99999999999d"));
}

static void reads_a_time_of_day_in_the_callers_zone(void) {
    const time_t saturday_noon = 1774695600; /* The clocks go forward that night. */
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    tzset();
    CHECK_EQUAL(1800 * NS_PER_S, until_time_of_day_ns("12:30", saturday_noon));
    CHECK_EQUAL(17 * 3600 * NS_PER_S, until_time_of_day_ns("6:00", saturday_noon));
    CHECK_EQUAL(-1, until_time_of_day_ns("24:00", saturday_noon));
}

int main(void) {
    finds_the_command();
    knows_how_long_to_wait();
    reads_a_time_of_day_in_the_callers_zone();
}
