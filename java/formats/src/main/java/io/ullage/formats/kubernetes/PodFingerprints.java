package io.ullage.formats.kubernetes;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Collection;
import java.util.HexFormat;
import net.jpountz.xxhash.XXHash64;
import net.jpountz.xxhash.XXHashFactory;

/** The signature of a set of pods, as github.com/k8stopologyawareschedwg/podfingerprint defines it. */
public final class PodFingerprints {
    private static final String PREFIX = "pfp0";
    private static final String VERSION = "v001";
    private static final XXHash64 HASH = XXHashFactory.safeInstance().hash64();

    public enum Check {
        MATCH,
        MISMATCH,
        MALFORMED,
        INCOMPATIBLE_VERSION
    }

    private PodFingerprints() {}

    public static long hash(String namespace, String name) {
        return hash(name.getBytes(UTF_8), hash(namespace.getBytes(UTF_8), 0));
    }

    private static long hash(byte[] bytes, long seed) {
        return HASH.hash(bytes, 0, bytes.length, seed);
    }

    public static String of(Collection<Long> hashes) {
        ByteBuffer all = ByteBuffer.allocate(Long.BYTES * hashes.size()).order(ByteOrder.LITTLE_ENDIAN);
        hashes.stream().sorted(Long::compareUnsigned).forEach(all::putLong);
        return PREFIX + VERSION + HexFormat.of().toHexDigits(hash(all.array(), 0));
    }

    public static Check check(String fingerprint, Collection<Long> hashes) {
        if (fingerprint.length() < 16 || !fingerprint.startsWith(PREFIX)) {
            return Check.MALFORMED;
        }
        if (!fingerprint.startsWith(VERSION, PREFIX.length())) {
            return Check.INCOMPATIBLE_VERSION;
        }
        return fingerprint.equals(of(hashes)) ? Check.MATCH : Check.MISMATCH;
    }
}
