package io.ullage.cli;

import io.ullage.api.v1.PodList;
import io.ullage.api.v1.PodStatus;
import io.ullage.cli.client.AgentClient;
import io.ullage.cli.pods.PodTables;
import io.ullage.cli.pods.PodView;
import io.ullage.core.workload.WorkloadNames;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(description = "List the workloads, or show one.")
final class GetCommand implements Callable<Integer> {
    private final GlobalOptions globals;

    @Parameters(paramLabel = "NAME", arity = "0..1", description = "A name, or NAMESPACE/NAME.")
    private @Nullable String name;

    GetCommand(GlobalOptions globals) {
        this.globals = globals;
    }

    @Override
    public Integer call() {
        PodList all;
        try (var client = new AgentClient(globals.agentDir())) {
            all = client.pods();
        }
        List<PodStatus> pods = all.getPodsList().stream()
                .filter(pod -> name == null || WorkloadNames.matches(PodView.fullName(pod), name))
                .toList();
        if (name != null && pods.isEmpty()) {
            throw WorkloadNames.unknown(name);
        }
        PodTables.print(globals.output, pods, all.getNicsList(), () -> "");
        return 0;
    }
}
