package io.ullage.cli;

import com.google.common.collect.LinkedHashMultimap;
import com.google.common.collect.Lists;
import com.google.common.collect.SetMultimap;
import io.ullage.api.v1.CancelQueuedRequest;
import io.ullage.cli.client.AgentClient;
import io.ullage.cli.pods.PodView;
import io.ullage.core.failure.Failure;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.WorkloadNames;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(description = "End workloads, with SIGTERM and after their grace SIGKILL, or cancel jobs that wait.")
final class DeleteCommand extends Subcommand {
    @Parameters(paramLabel = "NAME", arity = "0..*", description = "A name, or NAMESPACE/NAME.")
    private List<String> names = List.of();

    @Option(
            names = {"-f", "--filename"},
            paramLabel = "FILE",
            description = "Those of a manifest, as for apply.")
    private List<String> files = List.of();

    @Option(names = "--queued", description = "Every job that waits.")
    private boolean queued;

    @Override
    public Integer call() {
        if (names.isEmpty() && files.isEmpty() && !queued) {
            throw Failure.badInput("say what to delete: a name, a manifest with -f, or --queued");
        }
        List<String> inFiles = files.isEmpty()
                ? List.of()
                : InputFiles.manifests(files).pods().stream().map(Pod::fullName).toList();
        try (var client = connect()) {
            SetMultimap<String, String> uids =
                    names.isEmpty() && files.isEmpty() ? LinkedHashMultimap.create() : uidsByName(client);
            // Every name is found before any is deleted. Of a file's pods, some may have been refused.
            Set<String> doomed = new LinkedHashSet<>();
            names.forEach(name -> doomed.add(WorkloadNames.oneOf(uids.keySet().stream(), same -> same, name)
                    .orElseThrow(() -> WorkloadNames.unknown(name))));
            inFiles.stream().filter(uids::containsKey).forEach(doomed::add);
            // These go first, or they would take the room of the others.
            Set<String> deleted = new LinkedHashSet<>(
                    queued
                            ? client.jobs(stub -> stub.cancelQueued(CancelQueuedRequest.getDefaultInstance()))
                                    .getNamesList()
                            : List.of());
            client.releaseAll(
                    doomed.stream().flatMap(name -> uids.get(name).stream()).toList());
            deleted.addAll(doomed);
            print(
                    Map.of("deleted", deleted),
                    () -> deleted.stream().map(name -> "deleted " + name + "\n").collect(Collectors.joining()));
        }
        return 0;
    }

    /**
     * A name can have several, since {@code run --wait} may wait for it. The jobs come first, as one may start
     * meanwhile.
     */
    private static SetMultimap<String, String> uidsByName(AgentClient client) {
        SetMultimap<String, String> uids = LinkedHashMultimap.create();
        Lists.reverse(client.listJobs(false))
                .forEach(job -> uids.put(job.getNamespace() + "/" + job.getName(), job.getUid()));
        client.pods()
                .getPodsList()
                .forEach(pod -> uids.put(PodView.fullName(pod), pod.getPod().getUid()));
        return uids;
    }
}
