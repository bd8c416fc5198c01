package io.ullage.cli.demo.load;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/** Answers each line of standard input with one of standard output, and ends the process with the input. */
public final class CommandLoop {
    /** Carries out a command. Its last argument takes the rest of the line. */
    public interface Handler {
        String handle(String command, String arguments) throws IOException, InterruptedException, ExecutionException;
    }

    private CommandLoop() {}

    public static void run(Handler handler) throws IOException, InterruptedException, ExecutionException {
        var input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        System.out.println("ready");
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            String[] parts = (line + " ").split(" ", 2);
            System.out.println(handler.handle(parts[0], parts[1].strip()));
        }
    }

    static long[] numbers(String arguments) {
        return Stream.of(arguments.split(" ", -1)).mapToLong(Long::parseLong).toArray();
    }

    public static long number(String arguments, int index) {
        return Long.parseLong(arguments.split(" ", -1)[index]);
    }

    /** On a daemon thread, so that it ends with the command loop. */
    static <T> Future<T> inBackground(Callable<T> work) {
        var task = new FutureTask<>(work);
        var thread = new Thread(task);
        thread.setDaemon(true);
        thread.start();
        return task;
    }

    public static void sleepUntil(long deadlineNs) {
        while (deadlineNs - System.nanoTime() > 0) {
            LockSupport.parkNanos(deadlineNs - System.nanoTime());
        }
    }

    /** Reads one eight-byte message. */
    static long receive(SocketChannel channel, ByteBuffer buffer) throws IOException {
        buffer.clear();
        while (buffer.hasRemaining()) {
            if (channel.read(buffer) < 0) {
                throw new EOFException("the other side has gone");
            }
        }
        return buffer.getLong(0);
    }

    static void send(SocketChannel channel, ByteBuffer buffer, long message) throws IOException {
        channel.write(buffer.clear().putLong(0, message));
    }
}
