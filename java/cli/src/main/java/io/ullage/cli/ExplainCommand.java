package io.ullage.cli;

import io.ullage.api.v1.ExplainRequest;
import io.ullage.api.v1.Explanation;
import io.ullage.cli.output.EventView;
import io.ullage.cli.output.Terminal;
import io.ullage.cli.pods.PodTables;
import io.ullage.cli.pods.PodView;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(description = "Say why a workload was placed, refused, squeezed or evicted, with the figures.")
final class ExplainCommand extends Subcommand {
    /** @param pod null if it is not there now */
    record View(String name, @Nullable PodView pod, List<String> reasons, List<EventView> events) {}

    @Parameters(paramLabel = "NAME", description = "A name, or NAMESPACE/NAME. It may have gone.")
    private String name;

    @Override
    public Integer call() {
        Explanation answer;
        try (var client = connect()) {
            answer = client.allocations(stub ->
                    stub.explain(ExplainRequest.newBuilder().setName(name).build()));
        }
        var view = new View(
                answer.getName(),
                answer.hasStatus() ? PodView.of(answer.getStatus()) : null,
                answer.getStatus().getReasonsList(),
                answer.getEventsList().stream().map(EventView::of).toList());
        print(view, () -> text(view));
        return 0;
    }

    private static String text(View view) {
        String reasons = view.reasons().stream()
                .map(reason -> "  " + Terminal.harmless(reason) + "\n")
                .collect(Collectors.joining());
        return (view.pod() == null ? view.name() + " is not here now.\n" : PodTables.text(List.of(view.pod())))
                + (reasons.isEmpty() ? "" : "\nWhen it was placed:\n" + reasons)
                + view.events().stream().map(EventView::line).collect(Collectors.joining("", "\n", ""));
    }
}
