package io.ullage.core.memory;

/**
 * What the services' own cgroups and processes show of their page cache, which the figures of the whole can hide.
 *
 * @param mappedBytes a lower bound on what they have mapped
 * @param readBytes an upper bound on what they have lately read again; zero where the kernel's active list tells that
 */
public record CacheUse(long mappedBytes, long readBytes) {
    public static final CacheUse NONE = new CacheUse(0, 0);
}
