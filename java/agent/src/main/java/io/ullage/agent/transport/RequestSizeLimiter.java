package io.ullage.agent.transport;

import static java.util.Objects.requireNonNull;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.WireFormat;
import io.grpc.BindableService;
import io.grpc.ForwardingServerCallListener;
import io.grpc.KnownLength;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.ServerInterceptors;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status;
import io.grpc.protobuf.ProtoMethodDescriptorSupplier;
import io.ullage.core.failure.Failure;
import io.ullage.core.quantity.Amounts;
import java.io.IOException;
import java.io.InputStream;

/** Counts a request's fields before it is parsed, since two bytes on the wire can become an object in the heap. */
public final class RequestSizeLimiter implements ServerInterceptor {
    public static final int MAX_BYTES = 8 << 20;

    private static final int MAX_FIELDS = 200_000;
    /** What Kubernetes allows all of a pod's annotations. */
    private static final int MAX_STRING_BYTES = 256 << 10;
    /** Protobuf keeps each in several lists and a map. */
    private static final int FIELDS_PER_UNKNOWN = 10;
    /** One this short cannot reach a limit, and is passed on unread. */
    private static final int HARMLESS_BYTES = MAX_FIELDS / FIELDS_PER_UNKNOWN;

    private static final MethodDescriptor.Marshaller<InputStream> UNPARSED = new MethodDescriptor.Marshaller<>() {
        @Override
        public InputStream stream(InputStream message) {
            return message;
        }

        @Override
        public InputStream parse(InputStream message) {
            return message;
        }
    };

    private RequestSizeLimiter() {}

    static ServerServiceDefinition around(BindableService service) {
        return ServerInterceptors.intercept(
                ServerInterceptors.useMarshalledMessages(service.bindService(), UNPARSED), new RequestSizeLimiter());
    }

    @Override
    public <Q, A> ServerCall.Listener<Q> interceptCall(
            ServerCall<Q, A> call, Metadata headers, ServerCallHandler<Q, A> next) {
        return new ForwardingServerCallListener.SimpleForwardingServerCallListener<>(next.startCall(call, headers)) {
            private boolean refused;

            @Override
            public void onMessage(Q message) {
                if (refused) {
                    return;
                }
                try {
                    message = checked(call.getMethodDescriptor(), message);
                } catch (Failure | IOException e) {
                    refused = true;
                    call.close(Status.INVALID_ARGUMENT.withDescription(Failure.describe(e)), new Metadata());
                    return;
                }
                super.onMessage(message);
            }

            @Override
            public void onHalfClose() {
                if (!refused) {
                    super.onHalfClose();
                }
            }
        };
    }

    private static <Q> Q checked(MethodDescriptor<Q, ?> method, Q message) throws IOException {
        if (message instanceof KnownLength known && known.available() <= HARMLESS_BYTES) {
            return message;
        }
        // It is read twice where it lies, since a copy would set off a collection. Only a compressed one cannot be.
        InputStream arrived = method.streamRequest(message);
        InputStream bytes = arrived instanceof KnownLength && arrived.markSupported()
                ? arrived
                : ByteString.readFrom(arrived).newInput();
        var schema = (ProtoMethodDescriptorSupplier) requireNonNull(method.getSchemaDescriptor());
        bytes.mark(MAX_BYTES);
        requireLight(schema.getMethodDescriptor().getInputType(), CodedInputStream.newInstance(bytes));
        bytes.reset();
        return method.parseRequest(bytes);
    }

    /** For a message that travels as bytes inside another, too. */
    public static void requireLight(Descriptor type, ByteString bytes) {
        if (bytes.size() > HARMLESS_BYTES) {
            requireLight(type, bytes.newCodedInput());
        }
    }

    private static void requireLight(Descriptor type, CodedInputStream wire) {
        try {
            if (fieldsIn(type, wire) > MAX_FIELDS) {
                throw Failure.badInput(
                        "the " + type.getName() + " has more than " + MAX_FIELDS + " fields; send less at a time");
            }
        } catch (IOException e) {
            throw Failure.badInput("the " + type.getName() + " cannot be read: " + Failure.describe(e));
        }
    }

    /** None of our messages holds itself, so the depth is the schema's. */
    private static long fieldsIn(Descriptor type, CodedInputStream wire) throws IOException {
        long count = 0;
        for (int tag = wire.readTag(); tag != 0 && count <= MAX_FIELDS; tag = wire.readTag()) {
            FieldDescriptor field = type.findFieldByNumber(WireFormat.getTagFieldNumber(tag));
            int form = WireFormat.getTagWireType(tag);
            if (form == WireFormat.WIRETYPE_START_GROUP || form == WireFormat.WIRETYPE_END_GROUP) {
                throw new InvalidProtocolBufferException("it has a group, which proto3 does not");
            } else if (field != null && form == WireFormat.WIRETYPE_LENGTH_DELIMITED) {
                count += 1 + fieldsIn(field, wire.readRawVarint32(), wire);
            } else {
                wire.skipField(tag);
                count += field != null && form == field.getLiteType().getWireType() ? 1 : FIELDS_PER_UNKNOWN;
            }
        }
        return count;
    }

    private static long fieldsIn(FieldDescriptor field, int length, CodedInputStream wire) throws IOException {
        if (field.getType() == FieldDescriptor.Type.STRING && length > MAX_STRING_BYTES) {
            throw Failure.badInput("the field %s is longer than %s; shorten it"
                    .formatted(field.getFullName(), Amounts.bytes(MAX_STRING_BYTES)));
        }
        int outer = wire.pushLimit(length);
        long count = switch (field.getType()) {
            case MESSAGE -> fieldsIn(field.getMessageType(), wire);
            case STRING, BYTES -> 0;
            default -> FIELDS_PER_UNKNOWN + (long) length; // Packed numbers, or else a field that has changed its type.
        };
        wire.skipRawBytes(wire.getBytesUntilLimit());
        wire.popLimit(outer);
        return count;
    }
}
