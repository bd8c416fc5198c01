package io.ullage.agent.transport;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import com.google.protobuf.BytesValue;
import io.grpc.Status;
import io.grpc.stub.ServerCallStreamObserver;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class BufferedStreamTest {
    private static final BytesValue LARGE = BytesValue.of(ByteString.copyFrom(new byte[12 << 20]));

    /** A reader that takes nothing until it is told to. */
    private static final class Reader extends ServerCallStreamObserver<BytesValue> {
        boolean hasUnread;
        Status status = Status.OK;
        Runnable onReady;
        Runnable onCancel;

        Reader() {
            new BufferedStream<BytesValue, BytesValue>(this, 1, (item, dropped) -> item).add(LARGE);
        }

        @Override
        public void onNext(BytesValue message) {
            hasUnread = true;
        }

        @Override
        public void onError(Throwable error) {
            status = Status.fromThrowable(error);
        }

        @Override
        public boolean isReady() {
            return !hasUnread;
        }

        @Override
        public void setOnReadyHandler(Runnable handler) {
            onReady = handler;
        }

        @Override
        public void setOnCancelHandler(Runnable handler) {
            onCancel = handler;
        }

        @Override
        public void setOnCloseHandler(Runnable handler) {}

        @Override
        public void onCompleted() {}

        @Override
        public boolean isCancelled() {
            return false;
        }

        @Override
        public void setCompression(String compression) {}

        @Override
        public void setMessageCompression(boolean enable) {}

        @Override
        public void disableAutoInboundFlowControl() {}

        @Override
        public void request(int count) {}
    }

    @Test
    void unreadMessagesShareTheirRoomAndGiveItBack() {
        List<Reader> readers = new ArrayList<>(List.of(new Reader(), new Reader(), new Reader()));
        readers.get(0).hasUnread = false;
        readers.get(0).onReady.run();
        readers.get(1).onCancel.run();
        readers.addAll(List.of(new Reader(), new Reader(), new Reader()));
        readers.forEach(reader -> reader.onCancel.run());

        assertThat(readers)
                .map(reader -> reader.status.getCode() == Status.Code.RESOURCE_EXHAUSTED)
                .containsExactly(false, false, true, false, false, true);
    }
}
