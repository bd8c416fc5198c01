package io.ullage.agent.latency;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import io.ullage.core.lending.LatencyFigure;
import io.ullage.core.settings.LatencyObjective;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class LatencySourceTest {
    private static final Duration WINDOW = Duration.ofSeconds(20);

    private final HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    private final String url = "http://127.0.0.1:" + server.getAddress().getPort() + "/";
    private volatile String page = "";
    private volatile int status = 200;

    LatencySourceTest() throws IOException {
        server.createContext("/", exchange -> {
            exchange.getResponseHeaders().add("Location", url + "elsewhere");
            exchange.sendResponseHeaders(status, 0);
            try (OutputStream body = exchange.getResponseBody()) {
                body.write(page.getBytes(UTF_8));
            }
        });
        server.start();
    }

    @AfterEach
    void stop() {
        server.stop(0);
    }

    private static LatencySource source(long boundMs, Duration window, LatencyObjective.Source from) {
        return LatencySource.of(new LatencyObjective(Duration.ofMillis(boundMs), 90, window, 50, from));
    }

    private static String causeOf(LatencyFigure figure) {
        return ((LatencyFigure.Unknown) figure).cause();
    }

    private void count(int fast, int middling, int slow) {
        page = """
                # TYPE took histogram\r
                took_bucket{path="/",note="a } and a \\"",le="0.01"} %1$d\r
                took_bucket{le="0.1", path="/",} %2$d 1700000000\r
                took_bucket{path="/",le="+Inf"} %3$d.0 # {trace="1"} 2\r
                took_bucket{path="/other",le="+Inf"} 1e3\r
                took_buckets_total 5\r
                """.formatted(fast, fast + middling, fast + middling + slow);
    }

    @Test
    void aHistogramCountsOnlyWhatIsNewAndIsUnknownWhenNothingIs() {
        LatencySource source =
                source(55, WINDOW, new LatencyObjective.PrometheusHistogram(url, "took", Map.of("path", "/")));
        count(0, 0, 500);
        source.sample();

        count(80, 20, 500);
        var figure = (LatencyFigure.Measured) source.endWindow(1);
        assertThat(figure.latencyNs()).isBetween(54_999_999L, 55_000_001L);
        assertThat(figure.missedShare()).isBetween(0.099, 0.101);
        assertThat(causeOf(source.endWindow(2))).contains("no request");
        count(1, 0, 0);
        assertThat(causeOf(source.endWindow(3))).contains("reset");
        page = "took_bucket{path=\"/\",le=\"+Inf\"} NaN";
        assertThat(causeOf(source.endWindow(4))).contains("no number");
        page = "<html>";
        assertThat(causeOf(source.endWindow(5))).contains("no histogram took");
        page = "#\n".repeat(5 << 20);
        assertThat(causeOf(source.endWindow(6))).contains("longer than 8");
    }

    @ParameterizedTest
    @CsvSource({"100, true", "101, false"})
    void requestsBeyondTheLastBucketMissOnlyABoundWithinIt(long boundMs, boolean known) {
        LatencySource source =
                source(boundMs, WINDOW, new LatencyObjective.PrometheusHistogram(url, "took", Map.of("path", "/")));
        count(0, 0, 0);
        source.sample();
        count(0, 0, 9);

        assertThat(source.endWindow(1) instanceof LatencyFigure.Measured figure
                        && figure.latencyNs() > boundMs * 1_000_000)
                .isEqualTo(known);
    }

    @ParameterizedTest
    @ValueSource(ints = {302, 503})
    void aRequestIsTimedOnlyIfItSucceeds(int failure) {
        LatencySource source = source(0, WINDOW, new LatencyObjective.HttpRequest(url, WINDOW));
        source.sample();
        assertThat(((LatencyFigure.Measured) source.endWindow(1)).missedShare()).isOne();

        status = failure;
        source.sample();
        assertThat(causeOf(source.endWindow(2))).contains("status " + failure);
    }

    @Test
    void aServiceThatHangsIsSlowAndOneThatIsDownIsUnknown() throws IOException {
        var silent = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        try (LatencySource source = source(
                1,
                Duration.ofMillis(50),
                new LatencyObjective.TcpLine("127.0.0.1", silent.getLocalPort(), "PING", Duration.ofMillis(10)))) {
            try (silent) {
                source.sample();
                assertThat(((LatencyFigure.Measured) source.endWindow(1)).latencyNs())
                        .isGreaterThanOrEqualTo(40_000_000);
            }
            source.sample();
            assertThat(causeOf(source.endWindow(2))).contains("refused");
        }
    }
}
