package io.ullage.core.sampling;

import org.agrona.BitUtil;
import org.agrona.BufferUtil;
import org.agrona.concurrent.UnsafeBuffer;

/** Zeroed memory that libullage can address. It lives for as long as its buffer is reachable. */
public final class OffHeap {
    private OffHeap() {}

    public static UnsafeBuffer allocate(int bytes) {
        return new UnsafeBuffer(BufferUtil.allocateDirectAligned(bytes, BitUtil.CACHE_LINE_LENGTH));
    }

    /** A copy with twice the room. */
    public static UnsafeBuffer doubled(UnsafeBuffer buffer) {
        UnsafeBuffer larger = allocate(2 * buffer.capacity());
        larger.putBytes(0, buffer, 0, buffer.capacity());
        return larger;
    }
}
