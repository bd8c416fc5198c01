package io.ullage.cli.replay;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.io.Resources;
import io.ullage.cli.output.EventView;
import io.ullage.cli.output.Output;
import java.io.IOException;
import java.util.List;
import java.util.Map;

/** One file that needs nothing else. Its data goes in as JSON, and reaches the document only as text. */
public final class ReplayPage {
    private static final String UPLOT = "META-INF/resources/webjars/uplot/1.6.30/dist/";

    @SuppressWarnings("ArrayRecordComponent") // It is only written out as JSON.
    record Data(
            List<String> summary,
            List<EventView> decisions,
            List<EventView> recorded,
            List<Double> kills,
            Map<String, double[]> series,
            double[] serviceTimes,
            List<Service> services) {}

    record Service(ServiceTimeline.Totals totals, Map<String, double[]> series) {}

    private ReplayPage() {}

    public static String of(Replay.Summary summary, Replay replay) throws IOException {
        List<Service> services = summary.services().stream()
                .map(totals -> new Service(totals, replay.services().series(totals.name())))
                .toList();
        String data = Output.JSON.item(
                new Data(
                        summary.inWords(),
                        summary.decisions(),
                        summary.recordedEvents(),
                        replay.killTimes(),
                        replay.timeline().series(),
                        replay.services().times(),
                        services),
                () -> "");
        return resource("replay/page.html")
                .replace("/*uplot.css*/", resource(UPLOT + "uPlot.min.css"))
                .replace("/*uplot.js*/", resource(UPLOT + "uPlot.iife.min.js"))
                .replace("/*data*/", data.replace("<", "\\u003c"));
    }

    private static String resource(String name) throws IOException {
        return Resources.toString(Resources.getResource(name), UTF_8);
    }
}
