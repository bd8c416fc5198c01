package io.ullage.cli;

import io.ullage.api.v1.PodList;
import io.ullage.api.v1.PodStatus;
import io.ullage.cli.pods.PodTables;
import io.ullage.cli.pods.PodView;
import io.ullage.core.workload.WorkloadNames;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(description = "List the workloads, or show one.")
final class GetCommand extends Subcommand {
    @Parameters(paramLabel = "NAME", arity = "0..1", description = "A name, or NAMESPACE/NAME.")
    private @Nullable String name;

    @Override
    public Integer call() {
        PodList all;
        try (var client = connect()) {
            all = client.pods();
        }
        List<PodStatus> pods = all.getPodsList().stream()
                .filter(pod -> name == null || WorkloadNames.matches(PodView.fullName(pod), name))
                .toList();
        if (name != null && pods.isEmpty()) {
            throw WorkloadNames.unknown(name);
        }
        PodTables.print(globals().output, pods, all.getNicsList(), () -> "");
        return 0;
    }
}
