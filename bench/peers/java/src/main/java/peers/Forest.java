package peers;

import com.amazon.randomcutforest.config.TransformMethod;
import com.amazon.randomcutforest.parkservices.ThresholdedRandomCutForest;
import com.google.gson.Gson;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.nio.charset.StandardCharsets;
import java.util.List;

/**
 * Runs AWS's ThresholdedRandomCutForest on JSON Lines of key, time and value, one key after another.
 *
 * <p>{@code Forest default} and {@code Forest shingled} print each row's anomaly grade. {@code
 * Forest time} prints the seconds of CPU that one row takes at the defaults, once warm.
 */
public final class Forest {
  private static final int SHINGLE = 8;

  private record Row(String key, long time, double value) {}

  private Forest() {}

  /** Runs the mode that the one argument names. */
  public static void main(String[] args) {
    Gson gson = new Gson();
    List<Row> rows =
        new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8))
            .lines()
            .map(line -> gson.fromJson(line, Row.class))
            .toList();
    switch (args[0]) {
      case "default" -> printGrades(rows, defaults());
      case "shingled" -> printGrades(rows, shingled());
      case "time" -> System.out.println(secondsPerRow(rows));
      default -> throw new IllegalArgumentException("unknown mode " + args[0]);
    }
  }

  private static ThresholdedRandomCutForest.Builder<?> defaults() {
    return ThresholdedRandomCutForest.builder().dimensions(1).randomSeed(1);
  }

  /** The default forest sees one value at a time. This one sees the shape of the last few. */
  private static ThresholdedRandomCutForest.Builder<?> shingled() {
    return defaults()
        .dimensions(SHINGLE)
        .shingleSize(SHINGLE)
        .transformMethod(TransformMethod.NORMALIZE)
        .alertOnce(true)
        .autoAdjust(true);
  }

  private static double grade(ThresholdedRandomCutForest forest, Row row) {
    return forest.process(new double[] {row.value()}, row.time()).getAnomalyGrade();
  }

  private static void printGrades(List<Row> rows, ThresholdedRandomCutForest.Builder<?> builder) {
    String key = null;
    ThresholdedRandomCutForest forest = null;
    for (Row row : rows) {
      if (!row.key().equals(key)) {
        key = row.key();
        forest = builder.build();
      }
      System.out.println(grade(forest, row));
    }
  }

  /** The first half warms the forest and the JIT. The JIT's and collector's threads go uncounted. */
  private static double secondsPerRow(List<Row> rows) {
    ThresholdedRandomCutForest forest = defaults().build();
    int warm = rows.size() / 2;
    rows.subList(0, warm).forEach(row -> grade(forest, row));
    ThreadMXBean clock = ManagementFactory.getThreadMXBean();
    long start = clock.getCurrentThreadCpuTime();
    rows.subList(warm, rows.size()).forEach(row -> grade(forest, row));
    return (clock.getCurrentThreadCpuTime() - start) / 1e9 / (rows.size() - warm);
  }
}
