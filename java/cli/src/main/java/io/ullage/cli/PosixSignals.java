package io.ullage.cli;

import io.ullage.ffi.LibC;
import java.lang.reflect.Proxy;

/** Handlers for signals. The JDK's only way to them is an API that javac warns of, so it is reached by reflection. */
final class PosixSignals {
    private static final int SIGHUP = 1;
    private static final long SIG_DFL = 0;

    private PosixSignals() {}

    static void onHangUp(Runnable action) {
        LibC.signal(SIGHUP, SIG_DFL); // The JVM would leave it ignored under nohup.
        on("HUP", action);
    }

    static void onStop(Runnable action) {
        on("TERM", action);
        on("INT", action);
    }

    private static void on(String name, Runnable action) {
        try {
            Class<?> signal = Class.forName("sun.misc.Signal");
            Class<?> handler = Class.forName("sun.misc.SignalHandler");
            Object proxy = Proxy.newProxyInstance(
                    PosixSignals.class.getClassLoader(), new Class<?>[] {handler}, (self, method, arguments) -> {
                        action.run();
                        return null;
                    });
            signal.getMethod("handle", signal, handler)
                    .invoke(null, signal.getConstructor(String.class).newInstance(name), proxy);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("this JVM cannot handle SIG" + name, e);
        }
    }
}
