package io.ullage.harness;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.ullage.harness.cluster.ControlPlane;
import io.ullage.kubeclient.Election;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Two candidates for a Lease of a real API server. Their clock moves only when it is told to. */
@Timeout(200)
class ElectionIT {
    private final AtomicLong nowNs = new AtomicLong();

    @Test
    void oneHoldsTheLeaseUntilItGivesItUpOrCannotRenewItInTime() throws Exception {
        assumeTrue(ControlPlane.isAvailable(), ControlPlane.REQUIREMENT);
        try (var box = new Sandbox(null);
                var plane = new ControlPlane(box);
                var second = new Election(plane.api, "default", "lease", nowNs::get)) {
            var first = new Election(plane.api, "default", "lease", nowNs::get);
            first.stand(() -> {}, () -> {});
            awaitHeld(first);
            second.stand(() -> {}, () -> {});
            assertThat(second.isHeld()).isFalse();

            nowNs.addAndGet(Duration.ofMinutes(1).toNanos());
            awaitHeld(first);
            assertThat(second.isHeld()).isFalse();

            first.close();
            awaitHeld(second);
            assertThat(first.isHeld()).isFalse();

            plane.tell("stop apiserver");
            nowNs.addAndGet(Duration.ofSeconds(11).toNanos());
            assertThat(second.isHeld()).isFalse();
        }
    }

    private static void awaitHeld(Election election) {
        Awaitility.await().atMost(Duration.ofMinutes(1)).until(election::isHeld);
    }
}
