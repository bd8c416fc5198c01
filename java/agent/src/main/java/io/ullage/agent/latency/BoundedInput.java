package io.ullage.agent.latency;

import io.ullage.core.quantity.Amounts;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.SocketTimeoutException;

/** An answer that fails once it is too long or too late, so that no service can hold the agent's memory or thread. */
final class BoundedInput extends FilterInputStream {
    private final long maxBytes;
    private final long deadlineNs;
    private long bytes;

    BoundedInput(InputStream answer, long maxBytes, long deadlineNs) {
        super(answer);
        this.maxBytes = maxBytes;
        this.deadlineNs = deadlineNs;
    }

    @Override
    public int read() throws IOException {
        count(1);
        return super.read();
    }

    @Override
    public int read(byte[] buffer, int offset, int length) throws IOException {
        int read = super.read(buffer, offset, length);
        count(Math.max(0, read));
        return read;
    }

    private void count(int more) throws IOException {
        bytes += more;
        if (bytes > maxBytes) {
            throw new IOException("its answer is longer than " + Amounts.bytes(maxBytes));
        }
        if (System.nanoTime() - deadlineNs > 0) {
            throw new SocketTimeoutException("its answer took longer than a window");
        }
    }
}
