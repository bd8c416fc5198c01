package io.ullage.agent.devices;

import io.grpc.stub.StreamObserver;
import io.ullage.agent.transport.Replies;
import io.ullage.api.kubelet.devices.PluginWire;
import io.ullage.api.kubelet.devices.RegistrationGrpc;
import io.ullage.core.failure.Failure;
import java.nio.file.Path;

/** {@code v1beta1.Registration}, on {@code kubelet.sock}. */
public final class RegistrationHandler extends RegistrationGrpc.RegistrationImplBase {
    private final Path directory;
    private final DevicePlugins plugins;

    public RegistrationHandler(Path directory, DevicePlugins plugins) {
        this.directory = directory;
        this.plugins = plugins;
    }

    @Override
    public void register(PluginWire.RegisterRequest request, StreamObserver<PluginWire.Empty> observer) {
        Replies.reply(observer, () -> {
            if (!request.getVersion().equals(DevicePlugins.VERSION)) {
                throw Failure.badInput(
                        "the version '" + request.getVersion() + "' is not served; use " + DevicePlugins.VERSION);
            }
            Path socket = Path.of(directory.toString(), request.getEndpoint()).normalize();
            if (!socket.startsWith(directory.normalize()) || socket.equals(directory.normalize())) {
                throw Failure.badInput("the endpoint '" + request.getEndpoint() + "' is not in " + directory
                        + "; give the name of a socket there");
            }
            return plugins.connect(request.getResourceName(), socket)
                    .thenApply(unused -> PluginWire.Empty.getDefaultInstance());
        });
    }
}
