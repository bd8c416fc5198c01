package io.ullage.formats.prometheus;

import io.ullage.core.lending.LatencyBuckets;
import java.io.BufferedReader;
import java.io.IOException;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/** Finds one histogram in a page of Prometheus's text format, or of OpenMetrics. */
public final class HistogramText {
    private static final int MAX_BUCKETS = 1024;

    private HistogramText() {}

    /** Sums every series that has these labels. */
    public static LatencyBuckets read(BufferedReader page, String name, Map<String, String> labels) throws IOException {
        String bucketName = name + "_bucket";
        NavigableMap<Double, Double> counts = new TreeMap<>();
        for (String text = page.readLine(); text != null; text = page.readLine()) {
            if (text.stripLeading().startsWith(bucketName)) {
                PrometheusSeries.Line line = PrometheusSeries.parse(text.strip())
                        .orElseThrow(() -> new IOException("a line of " + bucketName + " is malformed"));
                Map<String, String> own = line.series().labels();
                if (line.series().name().equals(bucketName) && own.entrySet().containsAll(labels.entrySet())) {
                    counts.merge(
                            number(own.getOrDefault("le", "")),
                            number(line.rest().split("\\s", 2)[0]),
                            Double::sum);
                }
            }
            if (counts.size() > MAX_BUCKETS) {
                throw new IOException(name + " has more than " + MAX_BUCKETS + " buckets");
            }
        }
        if (!counts.containsKey(Double.POSITIVE_INFINITY)) {
            throw new IOException("the page has no histogram " + name + (labels.isEmpty() ? "" : " with those labels"));
        }
        return new LatencyBuckets(counts);
    }

    private static double number(String text) throws IOException {
        if (text.matches("(?i)\\+?inf(inity)?")) {
            return Double.POSITIVE_INFINITY;
        }
        if (!text.matches("\\+?(\\d++\\.?\\d*+|\\.\\d++)([eE][-+]?\\d{1,2})?")) {
            throw new IOException("a bucket's bound or count is no number");
        }
        return Double.parseDouble(text);
    }
}
