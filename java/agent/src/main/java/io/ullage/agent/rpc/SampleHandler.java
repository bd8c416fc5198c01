package io.ullage.agent.rpc;

import io.grpc.stub.StreamObserver;
import io.ullage.agent.sampling.RawSweep;
import io.ullage.agent.threads.Listeners;
import io.ullage.agent.transport.BufferedStream;
import io.ullage.agent.transport.Replies;
import io.ullage.api.v1.SampleRequest;
import io.ullage.api.v1.SampleRow;
import io.ullage.api.v1.SampleServiceGrpc;
import io.ullage.api.v1.SampleSweep;
import io.ullage.core.failure.Failure;
import io.ullage.core.sampling.Field;
import io.ullage.linux.sampling.Meter;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;

/** {@code ullage.v1.SampleService}. */
public final class SampleHandler extends SampleServiceGrpc.SampleServiceImplBase {
    private static final int BACKLOG = 2;

    private final Listeners<RawSweep> sweeps;

    public SampleHandler(Listeners<RawSweep> sweeps) {
        this.sweeps = sweeps;
    }

    @Override
    public void watch(SampleRequest request, StreamObserver<SampleSweep> observer) {
        Replies.guarded(observer, () -> {
            List<Field> fields = request.getFieldsCount() == 0
                    ? Field.ALL
                    : request.getFieldsList().stream()
                            .distinct()
                            .map(Field::labelled)
                            .toList();
            Set<String> names = new LinkedHashSet<>(request.getCgroupsList());
            var outbox = new BufferedStream<SampleSweep.Builder, SampleSweep>(
                    observer,
                    BACKLOG,
                    (sweep, dropped) -> sweep.setDropped(dropped).build());
            outbox.onCancel(sweeps.subscribe(new Subscriber(outbox, fields, names)));
        });
    }

    /** For the sampler's thread. */
    private static final class Subscriber implements Consumer<RawSweep> {
        private final BufferedStream<SampleSweep.Builder, SampleSweep> outbox;
        private final List<Field> fields;
        private final Set<String> names;
        private boolean hasSeenEveryRow;
        private boolean hasWaited;

        Subscriber(BufferedStream<SampleSweep.Builder, SampleSweep> outbox, List<Field> fields, Set<String> names) {
            this.outbox = outbox;
            this.fields = fields;
            this.names = names;
        }

        /** The first sweep may have begun before a workload was admitted, so only the second can show a slip. */
        @Override
        public void accept(RawSweep sweep) {
            hasSeenEveryRow = hasSeenEveryRow || sweep.rows().keySet().containsAll(names);
            if (hasSeenEveryRow) {
                outbox.add(copy(sweep, fields, names));
            } else if (hasWaited) {
                String unknown = names.stream()
                        .filter(name -> !sweep.rows().containsKey(name))
                        .findFirst()
                        .orElseThrow();
                outbox.fail(Replies.statusOf(Failure.badInput("there is no row '" + unknown
                        + "'; choose machine, shared, reclaimed or a workload's NAMESPACE/NAME")));
            }
            hasWaited = true;
        }
    }

    private static SampleSweep.Builder copy(RawSweep sweep, List<Field> fields, Set<String> names) {
        SampleSweep.Builder message =
                SampleSweep.newBuilder().setSequence(sweep.sequence()).setMonotonicNs(sweep.endedNs());
        fields.forEach(field -> message.addFields(field.label()));
        for (String name : names.isEmpty() ? sweep.rows().keySet() : names) {
            Meter meter = sweep.rows().get(name);
            if (meter != null) {
                SampleRow.Builder row = SampleRow.newBuilder().setCgroup(name);
                for (Field field : fields) {
                    row.addValues(meter.value(field));
                }
                message.addRows(row);
            }
        }
        return message;
    }
}
