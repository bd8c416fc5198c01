package io.ullage.core.quantity;

/** The bytes that a process or a cgroup has had read from disks, and has sent on their way to them. */
public record IoBytes(long read, long written) {
    public static final IoBytes NONE = new IoBytes(0, 0);

    public IoBytes atLeast(IoBytes other) {
        return new IoBytes(Math.max(read, other.read), Math.max(written, other.written));
    }

    public IoBytes minus(IoBytes earlier) {
        return new IoBytes(read - earlier.read, written - earlier.written);
    }
}
