import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.Random;

/** Recursion, hashing and sorting in four threads. */
public class W {
    static int fib(int n) {
        return n < 2 ? n : fib(n - 1) + fib(n - 2);
    }

    static long work(int id) {
        Random random = new Random(id);
        long sum = fib(35);
        for (int round = 0; round < 2; round++) {
            HashMap<String, Integer> counts = new HashMap<>();
            ArrayList<Integer> values = new ArrayList<>();
            for (int i = 0; i < 100000; i++) {
                int value = random.nextInt(1 << 20);
                values.add(value);
                counts.merge("k" + value % 20000, 1, Integer::sum);
            }
            Collections.sort(values);
            sum += values.get(500) + counts.size();
        }
        return sum;
    }

    public static void main(String[] arguments) throws InterruptedException {
        long[] results = new long[4];
        Thread[] threads = new Thread[4];
        for (int i = 0; i < threads.length; i++) {
            int id = i;
            threads[i] = new Thread(() -> results[id] = work(id));
            threads[i].start();
        }
        for (Thread thread : threads) {
            thread.join();
        }
        System.out.println(Arrays.toString(results));
    }
}
