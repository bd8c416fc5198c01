package io.ullage.agent.latency;

import io.ullage.core.quantity.Amounts;
import java.io.IOException;
import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.time.Duration;

/** A request that goes to its URL and nowhere else, and is bounded in time and size. The JDK keeps the connection. */
final class HttpGet {
    private static final long MAX_BYTES = 8 * Amounts.MIB;

    interface BodyReader<T> {
        T read(InputStream body) throws IOException;
    }

    private HttpGet() {}

    static <T> T read(String url, Duration timeout, BodyReader<T> reader) throws IOException {
        long deadlineNs = System.nanoTime() + timeout.toNanos();
        var connection = (HttpURLConnection) URI.create(url).toURL().openConnection(Proxy.NO_PROXY);
        connection.setInstanceFollowRedirects(false);
        connection.setConnectTimeout((int) timeout.toMillis());
        connection.setReadTimeout((int) timeout.toMillis());
        connection.setRequestProperty("Accept", "text/plain, */*");
        connection.setRequestProperty("User-Agent", "ullage");
        try {
            int status = connection.getResponseCode();
            if (status / 100 != 2) {
                throw new IOException("it answers with status " + status);
            }
            try (InputStream body = connection.getInputStream()) {
                return reader.read(new BoundedInput(body, MAX_BYTES, deadlineNs));
            }
        } catch (IOException e) {
            connection.disconnect();
            throw e;
        }
    }
}
