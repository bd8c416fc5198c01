package io.ullage.core.lending;

/**
 * A memory loan, as it is written to the kernel.
 *
 * @param maxBytes the cap, at which the kernel kills. It is above the loan, so that Ullage chooses the victim
 * @param highBytes where the kernel is to start taking batch's own cache, and so leave that of the services alone
 */
public record MemoryLimits(long maxBytes, long highBytes) {
    public static MemoryLimits capOf(long bytes) {
        return new MemoryLimits(bytes, bytes);
    }
}
