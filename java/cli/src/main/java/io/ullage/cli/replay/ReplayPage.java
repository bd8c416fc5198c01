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

    record Data(List<String> summary, List<EventView> decisions, Map<String, double[]> series) {}

    private ReplayPage() {}

    public static String of(Replay.Summary summary, Timeline timeline) throws IOException {
        String data = Output.JSON.item(new Data(summary.inWords(), summary.decisions(), timeline.series()), () -> "");
        return resource("replay/page.html")
                .replace("/*uplot.css*/", resource(UPLOT + "uPlot.min.css"))
                .replace("/*uplot.js*/", resource(UPLOT + "uPlot.iife.min.js"))
                .replace("/*data*/", data.replace("<", "\\u003c"));
    }

    private static String resource(String name) throws IOException {
        return Resources.toString(Resources.getResource(name), UTF_8);
    }
}
