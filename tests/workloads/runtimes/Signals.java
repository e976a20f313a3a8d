// Lives on SIGSEGV, as the JVM does for null checks and stack overflows, in several threads.
public class Signals {
    static int descend(int depth) {
        return descend(depth + 1) + 1;
    }

    static long churn() {
        long total = 0;
        for (int i = 0; i < 1000000; i++) {
            String text = i % 50000 == 49999 ? null : Integer.toString(i);
            try {
                total += text.length();
            } catch (NullPointerException e) {
                total--;
            }
        }
        try {
            return descend(0);
        } catch (StackOverflowError e) {
            return total;
        }
    }

    public static void main(String[] arguments) throws Exception {
        Thread other = new Thread(() -> System.out.println(churn()));
        other.start();
        long total = churn();
        other.join();
        System.gc();
        System.out.println(total + " " + new ProcessBuilder("true").start().waitFor());
    }
}
