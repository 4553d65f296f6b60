// Kafka Streams keeping the triple set and its count. usage: TripleSet.java BROKER NAME DIR
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.*;
import org.apache.kafka.streams.kstream.*;
import org.apache.kafka.streams.processor.PunctuationType;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.*;

public class TripleSet {
    static final ObjectMapper JSON = new ObjectMapper();
    static final byte[] PRESENT = {1};

    /** Parses once, and passes on the subject with "+" or "-", the predicate and the object. */
    static KeyValue<String, String> parse(byte[] key, byte[] value) {
        try {
            JsonNode delta = JSON.readTree(value);
            String sign = delta.get("op").asText().equals("add") ? "+" : "-";
            return KeyValue.pair(delta.get("s").asText(), sign + delta.get("p").asText() + "\0" + delta.get("o").asText());
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    static class Count implements Processor<String, String, String, String> {
        KeyValueStore<byte[], byte[]> triples;
        KeyValueStore<String, Long> totals;
        long count, seen, told;

        public void init(ProcessorContext<String, String> context) {
            triples = context.getStateStore("triples");
            totals = context.getStateStore("totals");
            Long stored = totals.get("count");
            count = stored == null ? 0 : stored;
            String partition = String.valueOf(context.taskId().partition());
            context.schedule(Duration.ofMillis(100), PunctuationType.WALL_CLOCK_TIME, now -> {
                if (seen > told) {
                    told = seen;
                    context.forward(new Record<>(partition, "{\"triples\":" + count + ",\"seen\":" + seen + "}", now));
                }
            });
        }

        public void process(Record<String, String> record) {
            byte[] key = (record.key() + "\0" + record.value().substring(1)).getBytes(StandardCharsets.UTF_8);
            boolean add = record.value().charAt(0) == '+';
            if (add == (triples.get(key) == null)) {
                triples.put(key, add ? PRESENT : null);
                totals.put("count", count += add ? 1 : -1);
            }
            seen++;
        }
    }

    public static void main(String[] args) {
        Properties config = new Properties();
        config.put("bootstrap.servers", args[0]);
        config.put("application.id", args[1]);
        config.put("state.dir", args[2]);
        config.put("processing.guarantee", "exactly_once_v2");
        config.put("commit.interval.ms", 1000);
        config.put("num.stream.threads", 2);
        config.put("statestore.cache.max.bytes", 64 << 20);
        config.put("producer.batch.size", 256 << 10);
        config.put("producer.compression.type", "lz4");
        config.put("consumer.max.poll.records", 5000);

        StreamsBuilder builder = new StreamsBuilder();
        builder.addStateStore(Stores.keyValueStoreBuilder(
            Stores.persistentKeyValueStore("triples"), Serdes.ByteArray(), Serdes.ByteArray()));
        builder.addStateStore(Stores.keyValueStoreBuilder(
            Stores.persistentKeyValueStore("totals"), Serdes.String(), Serdes.Long()).withCachingEnabled());
        builder.stream(args[1] + ".deltas", Consumed.with(Serdes.ByteArray(), Serdes.ByteArray()))
            .map(TripleSet::parse)
            .repartition(Repartitioned.with(Serdes.String(), Serdes.String()))
            .process(Count::new, "triples", "totals")
            .to(args[1] + ".counts", Produced.with(Serdes.String(), Serdes.String()));
        new KafkaStreams(builder.build(), config).start();
    }
}
