package io.ullage.cli;

import com.google.common.collect.Streams;
import io.ullage.agent.sampling.SampleTable;
import io.ullage.api.v1.EventServiceGrpc;
import io.ullage.api.v1.EventsRequest;
import io.ullage.api.v1.ExplainRequest;
import io.ullage.api.v1.Explanation;
import io.ullage.cli.client.AgentClient;
import io.ullage.cli.explain.HarmReport;
import io.ullage.cli.output.EventView;
import io.ullage.cli.output.ServiceView;
import io.ullage.cli.output.Terminal;
import io.ullage.cli.pods.PodTables;
import io.ullage.cli.pods.PodView;
import io.ullage.core.failure.Failure;
import io.ullage.core.nodesample.ServiceNames;
import io.ullage.core.nodesample.ServiceSample;
import io.ullage.core.nodesample.ServiceUsage;
import io.ullage.core.workload.Event;
import io.ullage.core.workload.WorkloadEvents;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(description = "Say why a workload was placed, refused, squeezed or evicted, and whether batch hurt a service.")
final class ExplainCommand extends Subcommand {
    /**
     * @param pod null if it is not there now, or no agent runs
     * @param harm null unless it is a service
     */
    record View(
            String name,
            @Nullable PodView pod,
            List<String> reasons,
            List<EventView> events,
            @Nullable HarmReport harm) {}

    @Parameters(
            paramLabel = "NAME",
            description = "A name, NAMESPACE/NAME, or a unit such as postgresql.service. It may have gone.")
    private String name;

    @Override
    public Integer call() throws IOException {
        try (var client = connect()) {
            View view = ask(client);
            print(
                    view,
                    () -> (hasGone(view) ? Terminal.harmless(view.name()) + " is not here now.\n\n" : "") + text(view));
        } catch (Failure e) {
            View view = recall(storedEvents(e));
            print(view, () -> text(view));
        }
        return 0;
    }

    /**
     * A member of the batch group may read neither the sample table nor the whole log, and so learns nothing of
     * services.
     */
    private View ask(AgentClient client) throws IOException {
        Path runDir = globals().agentDir();
        if (!Files.isReadable(SampleTable.fileIn(runDir))) {
            return workload(client, name, null);
        }
        List<EventView> log = client.call(channel -> Streams.stream(EventServiceGrpc.newBlockingStub(channel)
                        .withDeadlineAfter(AgentClient.TIMEOUT)
                        .list(EventsRequest.getDefaultInstance()))
                .map(EventView::of)
                .toList());
        Optional<ServiceSample> services = SampleTable.read(runDir).map(SampleTable.Frame::services);
        ServiceSample sample = services.orElse(ServiceSample.NONE);
        List<String> workloads = client.pods().getPodsList().stream()
                .map(pod -> pod.getPod().getNamespace() + "/" + pod.getPod().getName())
                .toList();
        // What is here now comes before a namesake that has gone.
        List<String> present = Stream.concat(
                        workloads.stream(), sample.services().stream().map(ServiceUsage::name))
                .toList();
        String found = ServiceNames.oneOf(present, name)
                .or(() -> ServiceNames.oneOf(namesIn(log), name))
                .orElseThrow(services.isPresent() ? this::unknown : this::unknownWithoutServices);
        HarmReport report = HarmReport.of(found, log, sample);
        HarmReport harm = report.now() == null && report.episodes().isEmpty() ? null : report;
        return workloads.contains(found) || namesIn(log).contains(found)
                ? workload(client, found, harm)
                : new View(found, null, List.of(), List.of(), harm);
    }

    private static View workload(AgentClient client, String name, @Nullable HarmReport harm) {
        Explanation answer = client.allocations(
                stub -> stub.explain(ExplainRequest.newBuilder().setName(name).build()));
        return new View(
                answer.getName(),
                answer.hasStatus() ? PodView.of(answer.getStatus()) : null,
                answer.getStatus().getReasonsList(),
                answer.getEventsList().stream().map(EventView::of).toList(),
                harm);
    }

    /** A unit that was never hurt is not in the log, and that is an answer too. */
    private View recall(List<Event> stored) {
        List<EventView> log = stored.stream().map(EventView::of).toList();
        String found = ServiceNames.oneOf(namesIn(log), name)
                .or(() -> Optional.of(name).filter(ServiceNames::isUnit))
                .orElseThrow(this::unknown);
        HarmReport report = HarmReport.of(found, log, ServiceSample.NONE);
        List<EventView> own =
                WorkloadEvents.of(found, stored).stream().map(EventView::of).toList();
        return new View(
                found, null, List.of(), own, own.isEmpty() || !report.episodes().isEmpty() ? report : null);
    }

    /** The sample of a workload outlasts it by a few seconds. */
    private static boolean hasGone(View view) {
        ServiceView now = view.harm() == null ? null : view.harm().now();
        return view.pod() == null && (now == null || now.admitted());
    }

    private static List<String> namesIn(List<EventView> log) {
        return log.stream()
                .map(EventView::workload)
                .filter(Objects::nonNull)
                .distinct()
                .toList();
    }

    private Failure unknown() {
        return Failure.failed("there is no workload or service '" + name
                + "'; 'ullage top' lists them, and 'ullage events' says what became of it");
    }

    private Failure unknownWithoutServices() {
        return Failure.failed("there is no workload '" + name
                + "', and the agent's list of services cannot be read; try again, from the agent's pid namespace");
    }

    private static String text(View view) {
        String reasons = view.reasons().stream()
                .map(reason -> "  " + Terminal.harmless(reason) + "\n")
                .collect(Collectors.joining());
        return Stream.of(
                        view.pod() == null ? "" : PodTables.text(List.of(view.pod())),
                        reasons.isEmpty() ? "" : "When it was placed:\n" + reasons,
                        view.events().stream()
                                .filter(event -> view.harm() == null || !HarmReport.tells(event))
                                .map(EventView::line)
                                .collect(Collectors.joining()),
                        view.harm() == null ? "" : view.harm().text(view.name()))
                .filter(part -> !part.isEmpty())
                .collect(Collectors.joining("\n"));
    }
}
