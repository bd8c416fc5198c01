package io.ullage.cli.demo.load;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;

/**
 * Hashing that takes a set CPU time on average. A virtual CPU's speed wanders by half, and the load would wander with
 * it, so the amount is measured again now and then. For one thread.
 */
final class Work {
    private static final int MEASURE_EVERY = 16;

    private final ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    private final MessageDigest digest;
    private final long wantedNs;
    private double blocks = 10;
    private long calls;

    Work(long usec) throws NoSuchAlgorithmException {
        digest = MessageDigest.getInstance("SHA-256");
        wantedNs = usec * 1000;
    }

    void hash(byte[] block) {
        boolean measured = calls++ % MEASURE_EVERY == 0;
        long startNs = measured ? threads.getCurrentThreadCpuTime() : 0;
        for (int i = 0; i < blocks; i++) {
            digest.update(block);
        }
        if (measured) {
            long tookNs = Math.max(1, threads.getCurrentThreadCpuTime() - startNs);
            blocks *= Math.min(2, 0.75 + 0.25 * (double) wantedNs / (double) tookNs);
        }
    }
}
