package io.ullage.cli;

import io.ullage.agent.rpc.PodSpecMapper;
import io.ullage.agent.rpc.PodStatusMapper;
import io.ullage.api.v1.AdmitRequest;
import io.ullage.api.v1.AdmitResponse;
import io.ullage.api.v1.PodList;
import io.ullage.api.v1.PodStatus;
import io.ullage.cli.output.Terminal;
import io.ullage.cli.pods.PodTables;
import io.ullage.core.workload.Pod;
import io.ullage.formats.manifest.Manifests;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
        description =
                "Admit the pods of manifests and make their cgroups, or resize those that are there. Starts nothing.")
final class ApplyCommand extends Subcommand {
    @Mixin
    private final ManifestFiles files = new ManifestFiles();

    /** What has been answered is shown even if a later pod fails. */
    @Override
    public Integer call() {
        List<Manifests.Entry> entries = files.entries();
        List<PodStatus> answers = new ArrayList<>();
        PodList after = PodList.getDefaultInstance();
        try (var client = connect()) {
            boolean warned = false;
            for (Manifests.Entry entry : entries) {
                Pod pod = entry.pod();
                if (entry.refusal() != null) {
                    answers.add(PodStatusMapper.refused(pod, entry.refusal()));
                    continue;
                }
                AdmitResponse response = client.allocations(stub -> stub.admit(AdmitRequest.newBuilder()
                        .setPod(PodSpecMapper.spec(pod))
                        .build()));
                if (response.getObserving() && !warned) {
                    warned = true;
                    Terminal.warn("the agent only observes, so these pods get no cgroups");
                }
                answers.add(response.getStatus());
            }
            // A later pod may have taken CPUs from the pool that an earlier one runs on.
            after = client.pods();
            Map<String, PodStatus> latest = after.getPodsList().stream()
                    .collect(Collectors.toMap(pod -> pod.getPod().getUid(), pod -> pod));
            answers.replaceAll(answer ->
                    answer.getAdmitted() ? latest.getOrDefault(answer.getPod().getUid(), answer) : answer);
        } finally {
            if (!answers.isEmpty() || entries.isEmpty()) {
                PodTables.print(globals().output, answers, after.getNicsList(), () -> "");
            }
        }
        return answers.stream().allMatch(PodStatus::getAdmitted) ? 0 : 1;
    }
}
