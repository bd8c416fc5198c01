package io.ullage.cli;

import io.ullage.agent.rpc.PodMessages;
import io.ullage.api.v1.CgroupStatus;
import io.ullage.api.v1.ListRequest;
import io.ullage.api.v1.PodSpec;
import io.ullage.api.v1.PodStatus;
import io.ullage.cli.output.Table;
import io.ullage.core.failure.Failure;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(description = "List the workloads, or show one.")
final class GetCommand implements Callable<Integer> {
    record PodView(
            String namespace,
            String name,
            String uid,
            boolean admitted,
            @Nullable String reason,
            @Nullable String message,
            String level,
            String qosClass,
            int priority,
            @Nullable Integer pid,
            @Nullable CgroupView cgroup,
            List<ContainerView> containers) {}

    record CgroupView(
            String path,
            long cpuShares,
            @Nullable Long cpuQuotaUsec,
            @Nullable Long memoryLimitBytes) {}

    record ContainerView(
            String name,
            boolean exclusive,
            String cpus,
            @Nullable String mems,
            @Nullable String nic,
            Map<String, String> requests,
            Map<String, String> limits) {}

    private final Globals globals;

    @Parameters(paramLabel = "NAME", arity = "0..1", description = "A name, or NAMESPACE/NAME.")
    private @Nullable String name;

    GetCommand(Globals globals) {
        this.globals = globals;
    }

    @Override
    public Integer call() {
        List<PodView> pods;
        try (var client = new AgentClient(globals.runDir())) {
            pods = client.allocations(stub -> stub.list(ListRequest.getDefaultInstance())).getPodsList().stream()
                    .map(GetCommand::view)
                    .filter(pod ->
                            name == null || name.equals(pod.name()) || name.equals(pod.namespace() + "/" + pod.name()))
                    .toList();
        }
        if (name != null && pods.isEmpty()) {
            throw Failure.failed("there is no workload '" + name
                    + "'; 'ullage get' lists them, and 'ullage events' says what became of it");
        }
        globals.output.print(Map.of("pods", pods), () -> table(pods));
        return 0;
    }

    private static PodView view(PodStatus status) {
        PodSpec pod = status.getPod();
        CgroupStatus cgroup = status.getCgroup();
        return new PodView(
                pod.getNamespace(),
                pod.getName(),
                pod.getUid(),
                status.getAdmitted(),
                null,
                null,
                pod.getLevel(),
                status.getQosClass(),
                pod.getPriority(),
                status.getPid() == 0 ? null : status.getPid(),
                status.hasCgroup()
                        ? new CgroupView(
                                cgroup.getPath(),
                                cgroup.getCpuShares(),
                                cgroup.hasCpuQuotaUsec() ? cgroup.getCpuQuotaUsec() : null,
                                cgroup.hasMemoryLimitBytes() ? cgroup.getMemoryLimitBytes() : null)
                        : null,
                pod.getContainersList().stream()
                        .map(container -> new ContainerView(
                                container.getName(),
                                false,
                                status.getCpus(),
                                null,
                                null,
                                PodMessages.byResource(container.getRequestsList()),
                                PodMessages.byResource(container.getLimitsList())))
                        .toList());
    }

    private static String table(List<PodView> pods) {
        var table = new Table("NAME", "LEVEL", "CLASS", "PRIORITY", "PID", "REQUESTS", "LIMITS");
        for (PodView pod : pods) {
            table.row(
                    pod.namespace() + "/" + pod.name(),
                    pod.level(),
                    pod.qosClass(),
                    pod.priority(),
                    pod.pid(),
                    amounts(pod, ContainerView::requests),
                    amounts(pod, ContainerView::limits));
        }
        return table.toString();
    }

    private static String amounts(PodView pod, Function<ContainerView, Map<String, String>> kind) {
        return pod.containers().stream()
                .flatMap(container -> kind.apply(container).entrySet().stream())
                .map(String::valueOf)
                .collect(Collectors.joining(","));
    }
}
