package io.ullage.cli;

import io.ullage.api.v1.PodStatus;
import io.ullage.cli.pods.PodView;
import io.ullage.core.failure.Failure;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.WorkloadNames;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(description = "End workloads, with SIGTERM and after their grace SIGKILL, and release what they hold.")
final class DeleteCommand extends Subcommand {
    @Parameters(paramLabel = "NAME", arity = "0..*", description = "A name, or NAMESPACE/NAME.")
    private List<String> names = List.of();

    @Option(
            names = {"-f", "--filename"},
            paramLabel = "FILE",
            description = "Those of a manifest, as for apply.")
    private List<String> files = List.of();

    @Override
    public Integer call() {
        if (names.isEmpty() && files.isEmpty()) {
            throw Failure.badInput("say what to delete: a name, or a manifest with -f");
        }
        Stream<String> inFiles = files.isEmpty()
                ? Stream.empty()
                : InputFiles.manifests(files).pods().stream().map(Pod::fullName);
        try (var client = connect()) {
            List<PodStatus> present = client.pods().getPodsList();
            // Every name is found before any is deleted. Of a file's pods, some may have been refused.
            List<PodStatus> doomed = Stream.concat(
                            names.stream()
                                    .map(name -> WorkloadNames.oneOf(present.stream(), PodView::fullName, name)
                                            .orElseThrow(() -> WorkloadNames.unknown(name))),
                            inFiles.flatMap(
                                    name -> WorkloadNames.oneOf(present.stream(), PodView::fullName, name).stream()))
                    .distinct()
                    .toList();
            client.releaseAll(doomed.stream().map(pod -> pod.getPod().getUid()).toList());
            List<String> deleted = doomed.stream().map(PodView::fullName).toList();
            print(
                    Map.of("deleted", deleted),
                    () -> deleted.stream().map(name -> "deleted " + name + "\n").collect(Collectors.joining()));
        }
        return 0;
    }
}
