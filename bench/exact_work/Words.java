// Counts and sorts words, as a test in Java might.
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;

public class Words {
    public static void main(String[] arguments) throws Exception {
        String[] words = Files.readString(Path.of("words.txt")).split("\\W+");
        Map<String, Integer> pairs = new HashMap<>();
        for (int i = 1; i < words.length; i++)
            pairs.merge(words[i - 1] + " " + words[i], 1, Integer::sum);
        System.out.println(pairs.entrySet().stream()
            .sorted(Map.Entry.<String, Integer>comparingByValue().reversed())
            .limit(50_000)
            .mapToInt(pair -> pair.getKey().length() * pair.getValue())
            .sum());
    }
}
