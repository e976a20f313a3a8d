// Spends a second of CPU time in one generated method.
import java.lang.management.ManagementFactory;

public class HotLoop {
    static int hotLoop(int steps) {
        int sum = 0;
        for (int i = 0; i < steps; i++) {
            sum = (sum * 31 + i) ^ (sum >>> 7);
        }
        return sum;
    }

    public static void main(String[] arguments) {
        var threads = ManagementFactory.getThreadMXBean();
        long end = threads.getCurrentThreadCpuTime() + 1_000_000_000L;
        int sum = 0;
        while (threads.getCurrentThreadCpuTime() < end) {
            sum ^= hotLoop(50_000_000);
        }
        System.out.println("pid " + ProcessHandle.current().pid());
        System.out.println("sum " + sum);
    }
}
