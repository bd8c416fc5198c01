package io.ullage.kubeclient;

import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.extended.leaderelection.LeaderCallbacks;
import io.fabric8.kubernetes.client.extended.leaderelection.LeaderElectionConfigBuilder;
import io.fabric8.kubernetes.client.extended.leaderelection.resourcelock.LeaderElectionRecord;
import io.fabric8.kubernetes.client.extended.leaderelection.resourcelock.LeaseLock;
import java.time.Duration;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** A candidacy for a Lease. Closing it gives the Lease up. */
public final class Election implements AutoCloseable {
    private static final Duration LEASE = Duration.ofSeconds(15);
    private static final Duration RENEW_DEADLINE = Duration.ofSeconds(10);
    private static final Duration RETRY_PERIOD = Duration.ofSeconds(2);

    private final KubernetesClient client;
    private final TimedLock lock;
    private final LongSupplier nanoClock;
    private volatile long heldUntilNs;
    private volatile @Nullable CompletableFuture<?> running;

    public Election(ApiServer api, String namespace, String lease, LongSupplier nanoClock) {
        this.nanoClock = nanoClock;
        client = api.client();
        heldUntilNs = nanoClock.getAsLong();
        lock = new TimedLock(namespace, lease);
    }

    public void stand(Runnable onElected, Runnable onDeposed) {
        running = client.leaderElector()
                .withConfig(new LeaderElectionConfigBuilder()
                        .withName(lock.describe())
                        .withLock(lock)
                        .withLeaseDuration(LEASE)
                        .withRenewDeadline(RENEW_DEADLINE)
                        .withRetryPeriod(RETRY_PERIOD)
                        .withReleaseOnCancel(true)
                        .withLeaderCallbacks(new LeaderCallbacks(onElected, onDeposed, leader -> {}))
                        .build())
                .build()
                .start();
    }

    /**
     * Whether no other replica can have it yet. The elector looks at the clock only between its calls, so after one
     * that hung, or a pause of the process, it reports the loss too late.
     */
    public boolean isHeld() {
        return heldUntilNs - nanoClock.getAsLong() > 0;
    }

    /** Each attempt is a read and then a write, and a renewal counts from before the read. */
    private final class TimedLock extends LeaseLock {
        private long attemptedNs;

        TimedLock(String namespace, String lease) {
            super(namespace, lease, System.getenv().getOrDefault("HOSTNAME", "ullage") + "_" + UUID.randomUUID());
        }

        @Override
        public synchronized LeaderElectionRecord get(KubernetesClient through) {
            attemptedNs = nanoClock.getAsLong();
            return super.get(through);
        }

        @Override
        public synchronized void create(KubernetesClient through, LeaderElectionRecord record) {
            super.create(through, record);
            written(record);
        }

        @Override
        public synchronized void update(KubernetesClient through, LeaderElectionRecord record) {
            super.update(through, record);
            written(record);
        }

        private void written(LeaderElectionRecord record) {
            heldUntilNs = attemptedNs + (identity().equals(record.getHolderIdentity()) ? RENEW_DEADLINE.toNanos() : 0);
        }
    }

    @Override
    public void close() {
        CompletableFuture<?> elector = running;
        if (elector != null) {
            elector.cancel(true);
        }
    }
}
