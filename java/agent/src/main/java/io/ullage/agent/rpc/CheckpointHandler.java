package io.ullage.agent.rpc;

import com.google.protobuf.ByteString;
import io.grpc.stub.StreamObserver;
import io.ullage.agent.conductor.Conductor;
import io.ullage.agent.conductor.Snapshot;
import io.ullage.agent.devices.DevicePlugins;
import io.ullage.agent.transport.Replies;
import io.ullage.api.v1.CheckpointFile;
import io.ullage.api.v1.CheckpointServiceGrpc;
import io.ullage.api.v1.CheckpointVerdict;
import io.ullage.api.v1.ExportRequest;
import io.ullage.api.v1.GetCheckpointRequest;
import io.ullage.api.v1.ImportRequest;
import io.ullage.api.v1.PodList;
import io.ullage.core.failure.Failure;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Grant;
import io.ullage.formats.checkpoint.Checkpoint;
import io.ullage.formats.checkpoint.CheckpointImporter;
import io.ullage.formats.checkpoint.ParseBudget;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/** {@code ullage.v1.CheckpointService}. */
public final class CheckpointHandler extends CheckpointServiceGrpc.CheckpointServiceImplBase {
    /** They are parsed for every list of pods, into fifty times their size at worst. */
    private static final int MAX_ANSWER_CHARS = 256 << 10;

    private final Conductor conductor;
    private final DevicePlugins plugins;

    public CheckpointHandler(Conductor conductor, DevicePlugins plugins) {
        this.conductor = conductor;
        this.plugins = plugins;
    }

    @Override
    public void get(GetCheckpointRequest request, StreamObserver<CheckpointFile> observer) {
        export(ExportRequest.getDefaultInstance(), observer);
    }

    @Override
    public void export(ExportRequest request, StreamObserver<CheckpointFile> observer) {
        Replies.answer(observer, () -> {
            Snapshot snapshot = conductor.snapshot();
            String format = request.getFormat().isEmpty() ? Checkpoint.OWN_FORMAT : request.getFormat();
            return CheckpointFile.newBuilder()
                    .setName(format)
                    .setContent(ByteString.copyFromUtf8(
                            Checkpoint.write(format, snapshot.allocations(), snapshot.node(), plugins.devices())))
                    .build();
        });
    }

    @Override
    public void verify(CheckpointFile file, StreamObserver<CheckpointVerdict> observer) {
        Replies.answer(observer, () -> {
            Checkpoint checkpoint = parse(file, ParseBudget.ofAgent());
            CheckpointVerdict.Builder result = CheckpointVerdict.newBuilder()
                    .setFormat(checkpoint.format())
                    .setValid(checkpoint.problem() == null);
            Optional.ofNullable(checkpoint.storedChecksum()).ifPresent(result::setStoredChecksum);
            Optional.ofNullable(checkpoint.computedChecksum()).ifPresent(result::setComputedChecksum);
            Optional.ofNullable(checkpoint.problem()).ifPresent(result::setMessage);
            return result.build();
        });
    }

    @Override
    public void import_(ImportRequest request, StreamObserver<PodList> observer) {
        Replies.reply(observer, () -> {
            ParseBudget allowance = ParseBudget.ofAgent();
            List<Allocation> allocations = CheckpointImporter.of(request.getFilesList().stream()
                    .map(file -> parseIntact(file, allowance))
                    .toList());
            List<String> answers = allocations.stream()
                    .flatMap(allocation -> allocation.grant().leases())
                    .map(Grant.Lease::answer)
                    .filter(Objects::nonNull)
                    .toList();
            if (answers.stream().mapToLong(String::length).sum() > MAX_ANSWER_CHARS) {
                throw Failure.badInput("the device plugins' answers in these files are longer than "
                        + Amounts.bytes(MAX_ANSWER_CHARS) + "; give the state of one node");
            }
            answers.forEach(PodStatusMapper.Answers::parse);
            return conductor.adopt(allocations).thenApply(placed -> {
                PodStatusMapper statuses = PodStatusMapper.of(conductor.snapshot(), plugins);
                return statuses.list(
                        placed.stream().map(statuses::admitted),
                        conductor.snapshot().nics());
            });
        });
    }

    private static Checkpoint parse(CheckpointFile file, ParseBudget allowance) {
        return Checkpoint.parse(
                file.getName().isEmpty() ? "the file" : file.getName(),
                file.getContent().toByteArray(),
                allowance);
    }

    private static Checkpoint parseIntact(CheckpointFile file, ParseBudget allowance) {
        Checkpoint checkpoint = parse(file, allowance);
        if (checkpoint.problem() != null) {
            throw Failure.failed("nothing was imported, because of " + file.getName() + ": " + checkpoint.problem());
        }
        return checkpoint;
    }
}
