package io.ullage.formats.checkpoint;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import io.ullage.core.failure.Failure;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.topology.IdSet;
import java.io.IOException;

/**
 * How much heap some checkpoints may take. A file's length says too little, since a few bytes can stand for an object
 * or a wide set, so its JSON is priced before anything is built of it.
 */
public final class ParseBudget {
    private static final long PER_BYTE = 4;
    private static final long PER_CHAR = 3;
    private static final int PER_TOKEN = 48;
    private static final int PER_OBJECT = 256;
    private static final long PER_ID = 64;
    /** Another agent's file is held as a tree, as values, and as the text that its checksum is taken of. */
    private static final int FOREIGN = 4;

    private final long heapBytes;
    private long spent;

    private ParseBudget(long heapBytes) {
        this.heapBytes = heapBytes;
    }

    public static ParseBudget ofAgent() {
        return new ParseBudget(32 * Amounts.MIB);
    }

    public static ParseBudget ofCommand() {
        return new ParseBudget(256 * Amounts.MIB);
    }

    /** The length of the longest file. */
    public long maxBytes() {
        return heapBytes / (2 * PER_BYTE);
    }

    void spendOnFile(String name, int bytes) {
        spend(name, bytes > maxBytes() ? Integer.MAX_VALUE : PER_OBJECT + PER_BYTE * bytes);
    }

    void spendOnJson(String name, String json, boolean isForeign) {
        spend(name, PER_OBJECT);
        try (JsonParser parser = GoCheckpoint.JSON.createParser(json)) {
            for (JsonToken token = parser.nextToken(); token != null; token = parser.nextToken()) {
                String text = parser.getText();
                long price = token == JsonToken.START_OBJECT ? PER_OBJECT : PER_TOKEN + PER_CHAR * text.length();
                spend(name, price * (isForeign ? FOREIGN : 1) + (token.isScalarValue() ? priceAsSet(text) : 0));
            }
        } catch (IOException damaged) {
            spend(name, PER_OBJECT); // The reader will stop there too.
        }
    }

    private static long priceAsSet(String text) {
        try {
            IdSet ids = text.chars().anyMatch(Character::isLetter) ? IdSet.EMPTY : IdSet.parse(text);
            return ids.bound() / Byte.SIZE + PER_ID * ids.size();
        } catch (Failure notASet) {
            return 0;
        }
    }

    private void spend(String name, long price) {
        spent += price;
        if (spent > heapBytes) {
            throw Failure.badInput(
                    "%s is too large: checkpoints may have %s, and take %s once read; give the state of one node"
                            .formatted(name, Amounts.bytes(maxBytes()), Amounts.bytes(heapBytes)));
        }
    }
}
