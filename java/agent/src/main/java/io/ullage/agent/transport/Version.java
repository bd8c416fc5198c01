package io.ullage.agent.transport;

/** Which build this is. The build writes both values into the launcher's options. */
public final class Version {
    private static final String UNKNOWN = "unknown";

    public static final String NUMBER = System.getProperty("ullage.version", UNKNOWN);

    /** It ends in {@code -dirty} if the checkout had changes. */
    public static final String COMMIT = System.getProperty("ullage.commit", UNKNOWN);

    private Version() {}

    /** False for classes that run without the launcher. */
    public static boolean isKnown() {
        return !NUMBER.equals(UNKNOWN);
    }

    public static String describe() {
        return NUMBER + " (commit " + COMMIT + ")";
    }

    public static String describeMismatch(String commands, String agents) {
        return "this command is %s, and the agent is %s; after an upgrade, restart the agent"
                .formatted(commands, agents);
    }
}
