package io.ullage.core.job;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * What is kept of a job's command.
 *
 * @param text its beginning, to be shown
 * @param digest of all of it
 * @param family the same for commands that differ only in what they work on, and so should need about the same memory
 */
public record JobCommand(String text, long digest, String family) {
    private static final int MAX_TEXT_CHARS = 200;
    private static final int MAX_FAMILY_CHARS = 80;
    private static final Pattern PLAIN_WORD = Pattern.compile("[\\p{L}\\p{N}_@%+=:,./-]+");
    private static final Pattern NO_PROGRAM = Pattern.compile("-.*|[\\d.]+[smhd]?|\\w+=\\S*", Pattern.DOTALL);

    /** The name of such a program says nothing of the work. */
    private static final Pattern RUNS_ANOTHER = Pattern.compile(
            "(ba|da|z|k)?sh|python[\\d.]*|perl|ruby|node|php|java|Rscript|env|nice|ionice|nohup|timeout|flock|time|sudo");

    public static JobCommand of(List<String> words, long digest) {
        String text = words.stream().map(JobCommand::quoted).collect(Collectors.joining(" "));
        return new JobCommand(
                text.length() <= MAX_TEXT_CHARS ? text : start(text, MAX_TEXT_CHARS) + "...",
                digest,
                start(familyOf(words), MAX_FAMILY_CHARS));
    }

    /** Returns the command of a job that no launcher started, which is like no other. */
    public static JobCommand unknownOf(String name) {
        return new JobCommand("", name.hashCode(), name);
    }

    private static String start(String text, int maxChars) {
        return text.length() <= maxChars
                ? text
                : text.substring(0, Character.isLowSurrogate(text.charAt(maxChars)) ? maxChars - 1 : maxChars);
    }

    private static String quoted(String word) {
        return PLAIN_WORD.matcher(word).matches() ? word : "'" + word.replace("'", "'\\''") + "'";
    }

    /** A script that is given as text is known by its first word and its number of words. */
    private static String familyOf(List<String> words) {
        List<String> parts = new ArrayList<>();
        for (String word : words) {
            if (parts.isEmpty() || !NO_PROGRAM.matcher(word).matches()) {
                String[] script = word.strip().split("\\s+", -1);
                String program = programOf(script[0]);
                parts.add(script.length == 1 ? program : program + " " + script.length);
                if (script.length > 1 || !RUNS_ANOTHER.matcher(program).matches()) {
                    break;
                }
            }
        }
        return String.join(" ", parts).replaceAll("(?<=[^ \\d])\\d+", "");
    }

    public static String programOf(String path) {
        return path.substring(path.lastIndexOf('/') + 1);
    }
}
