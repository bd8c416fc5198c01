#include "check.h"
#include "ullage.h"

int main(void) {
    /* Four entries of two series. The newest is in slot 0, so a window of three wraps round and leaves out slot 1. */
    const int64_t ring[] = {10, ULLAGE_UNKNOWN, 999, 999, 5, 7, 6, ULLAGE_UNKNOWN};
    const int64_t thresholds[] = {5, -5};
    const int64_t expected[] = {21, 7, 3, 1, 2, 1};
    int64_t out[6];
    ullage_ring_summarise(ring, 4, 2, 1, 3, thresholds, out);
    for (int i = 0; i < 6; i++) {
        CHECK_EQUAL(expected[i], out[i]);
    }
    ullage_ring_summarise(ring, 4, 2, 1, 0, thresholds, out);
    CHECK_EQUAL(0, out[2]);
    return 0;
}
