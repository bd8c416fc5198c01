package io.ullage.cli;

import io.ullage.core.failure.Failure;
import java.util.logging.Formatter;
import java.util.logging.Handler;
import java.util.logging.LogRecord;
import java.util.logging.Logger;

/**
 * What gRPC and Netty have to say, a line each. The JDK's own format opens its table of time zones at the first
 * message. If that message is that descriptors have run out, it throws an Error, which ends the thread that serves
 * every socket.
 */
final class LibraryLog extends Formatter {
    private LibraryLog() {}

    static void install() {
        for (Handler handler : Logger.getLogger("").getHandlers()) {
            handler.setFormatter(new LibraryLog());
        }
    }

    @Override
    public String format(LogRecord record) {
        Throwable cause = record.getThrown();
        return "ullage: " + formatMessage(record) + (cause == null ? "" : " (" + Failure.describe(cause) + ")") + "\n";
    }
}
