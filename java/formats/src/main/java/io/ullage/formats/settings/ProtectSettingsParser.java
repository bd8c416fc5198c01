package io.ullage.formats.settings;

import io.ullage.core.failure.Failure;
import io.ullage.core.lending.CpuLending;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.quantity.Quantity;
import io.ullage.core.settings.LatencyObjective;
import io.ullage.formats.prometheus.PrometheusSeries;
import io.ullage.formats.yaml.Scalars;
import io.ullage.formats.yaml.YamlMapping;
import java.net.URI;
import java.net.URISyntaxException;
import java.time.Duration;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Stream;

/** The section {@code protect}: each unit's floor of memory, and its objective. */
record ProtectSettingsParser(Map<String, Long> memoryFloors, Map<String, LatencyObjective> objectives) {
    private static final String SOURCES = "prometheus, http or tcp";

    /** As with systemctl, a name without a suffix is a service's. */
    static ProtectSettingsParser parse(YamlMapping units, Function<String, Long> floorBytes) {
        var parsed = new ProtectSettingsParser(new TreeMap<>(), new TreeMap<>());
        Set<String> named = new HashSet<>();
        for (String name : units.keys()) {
            if (!name.matches("\\w[\\w:.@\\\\-]{0,240}")) {
                throw units.error(name, "that is not a unit; give its name, as in postgresql.service");
            }
            String unit = name.matches(".*\\.(service|scope|slice)") ? name : name + ".service";
            if (!named.add(unit)) {
                throw units.error(name, unit + " is named twice; remove one");
            }
            YamlMapping keys = units.section(name);
            keys.get("memory", floorBytes).ifPresent(bytes -> parsed.memoryFloors.put(unit, bytes));
            if (keys.has("latency")) {
                parsed.objectives.put(unit, objective(keys.section("latency")));
            } else if (!keys.has("memory")) {
                throw keys.error("memory", "it is missing; add it, or latency");
            }
        }
        return parsed;
    }

    private static LatencyObjective objective(YamlMapping keys) {
        double percentile = keys.get("percentile", ProtectSettingsParser::percentile, 99.0);
        Duration window = keys.get("window", text -> Scalars.duration(text, "200ms", "5m"), Duration.ofSeconds(5));
        long floor = keys.get("batchFloor", ProtectSettingsParser::floor, CpuLending.FLOOR_MILLICORES);
        Optional<Duration> bound = keys.get("bound", text -> Scalars.duration(text, "10us", "1m"));
        LatencyObjective.Source source = source(keys, window);
        return new LatencyObjective(
                bound.orElseThrow(() -> keys.error("bound", "it is missing; add it, as in 5ms")),
                percentile,
                window,
                floor,
                source);
    }

    private static LatencyObjective.Source source(YamlMapping keys, Duration window) {
        Optional<String> prometheus = keys.get("prometheus", ProtectSettingsParser::url);
        Optional<PrometheusSeries> histogram = keys.get("histogram", PrometheusSeries::parseSelector);
        Optional<String> http = keys.get("http", ProtectSettingsParser::url);
        Optional<URI> tcp = keys.get("tcp", ProtectSettingsParser::address);
        Optional<String> line = keys.get("send", ProtectSettingsParser::line);
        Duration interval = keys.get("interval", text -> Scalars.duration(text, "1ms", "1m"), Duration.ofMillis(50));
        long sources =
                Stream.of(prometheus, http, tcp).flatMap(Optional::stream).count();
        if (sources != 1) {
            throw keys.error(sources == 0 ? "it is missing a source; add " + SOURCES : "give only one of " + SOURCES);
        }
        requireBothOrNeither(keys, "prometheus", "histogram");
        requireBothOrNeither(keys, "tcp", "send");
        if (prometheus.isPresent()) {
            if (keys.has("interval")) {
                throw keys.error("interval", "a histogram is read once a window; remove it");
            }
            PrometheusSeries series = histogram.orElseThrow();
            return new LatencyObjective.PrometheusHistogram(
                    prometheus.get(), series.name().replaceFirst("_bucket$", ""), series.labels());
        }
        if (interval.compareTo(window) > 0) {
            throw keys.error("interval", "it is longer than the window; shorten it, or lengthen that");
        }
        return tcp.<LatencyObjective.Source>map(
                        at -> new LatencyObjective.TcpLine(at.getHost(), at.getPort(), line.orElseThrow(), interval))
                .orElseGet(() -> new LatencyObjective.HttpRequest(http.orElseThrow(), interval));
    }

    private static void requireBothOrNeither(YamlMapping keys, String source, String detail) {
        if (keys.has(source) != keys.has(detail)) {
            throw keys.error(
                    detail, keys.has(source) ? "it is missing; add it" : "it goes only with " + source + "; remove it");
        }
    }

    private static double percentile(String text) {
        double percent = Scalars.decimal(text.replaceFirst("^[pP]|%$", ""), 100);
        if (percent < 50) {
            throw Failure.badInput("'" + text + "' is too little; give it in percent, from 50 to 100, as in 99");
        }
        return percent;
    }

    private static long floor(String text) {
        long millicores = Quantity.parseCpu(text).millis();
        if (millicores < CpuLending.FLOOR_MILLICORES) {
            throw Failure.badInput(
                    "'" + text + "' is too little; give at least " + Amounts.cpu(CpuLending.FLOOR_MILLICORES));
        }
        return millicores;
    }

    private static String url(String text) {
        return withHost(text)
                .filter(url -> String.valueOf(url.getScheme()).matches("(?i)https?"))
                .map(URI::toString)
                .orElseThrow(
                        () -> Failure.badInput(
                                "that is not a URL that Ullage can use; give one with no password, as in http://127.0.0.1:8080/path"));
    }

    private static URI address(String text) {
        return withHost("tcp://" + text)
                .filter(at -> at.getPort() > 0 && text.equals(at.getRawAuthority()))
                .orElseThrow(
                        () -> Failure.badInput("'" + text + "' will not do; give HOST:PORT, as in 127.0.0.1:6379"));
    }

    private static Optional<URI> withHost(String text) {
        try {
            return Optional.of(new URI(text))
                    .filter(url -> url.getHost() != null && url.getUserInfo() == null && url.getPort() < 1 << 16);
        } catch (URISyntaxException malformed) {
            return Optional.empty();
        }
    }

    private static String line(String text) {
        if (text.lines().count() != 1) {
            throw Failure.badInput("give one line, as in PING");
        }
        return text;
    }
}
