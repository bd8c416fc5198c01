package io.ullage.kubernetes.controller;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ullage.core.failure.Failure;
import io.ullage.formats.kubernetes.AgentLease;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

class LeaseExpiryTest {
    private long nowSeconds;
    private final LeaseExpiry expiry = new LeaseExpiry(() -> TimeUnit.SECONDS.toNanos(nowSeconds));

    private void renew(long nodesClockSeconds) {
        expiry.changed(new AgentLease(
                        "n1",
                        Instant.ofEpochSecond(nodesClockSeconds),
                        Duration.ofSeconds(150),
                        new AgentLease.Report("default", true, "1", null, null))
                .toJson());
    }

    private List<String> lapsedAt(long seconds) {
        nowSeconds = seconds;
        List<String> nodes = new ArrayList<>();
        expiry.forEachLapsed(lease -> nodes.add(lease.node()));
        return nodes;
    }

    @Test
    void aLeaseLapsesOnceAfterEachRenewalWhateverTheNodesClockSays() {
        renew(9000);
        assertThat(lapsedAt(150)).isEmpty();
        renew(9000);
        assertThat(lapsedAt(151)).containsExactly("n1");
        assertThat(lapsedAt(500)).isEmpty();
        renew(7);
        assertThat(lapsedAt(650)).isEmpty();
        assertThat(lapsedAt(651)).containsExactly("n1");
    }

    @Test
    void oneThatCouldNotBeHandledComesAgainUntilItIsDeleted() {
        renew(0);
        nowSeconds = 151;
        Runnable failing = () -> expiry.forEachLapsed(lease -> {
            throw Failure.failed("away");
        });
        assertThatThrownBy(failing::run).hasMessage("away");
        assertThatThrownBy(failing::run).hasMessage("away");
        expiry.gone("uid", "n1");
        assertThat(lapsedAt(152)).isEmpty();
    }
}
