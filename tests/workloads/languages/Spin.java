import java.lang.management.ManagementFactory;

/** Warms up, prints a line, waits for a byte of input, then spins for its argument's CPU time. */
public class Spin {
	static int sink;

	static int spinInner(int value, int rounds) {
		for (int i = 0; i < rounds; i++)
			value = value * 31 + (value >>> 7) + i;
		return value;
	}

	static void spinOuter(long durationMs) {
		var threads = ManagementFactory.getThreadMXBean();
		long end = threads.getCurrentThreadCpuTime() + durationMs * 1000000;

		while (threads.getCurrentThreadCpuTime() < end)
			sink = spinInner(sink, 1000000);
	}

	public static void main(String[] arguments) throws Exception {
		for (int i = 0; i < 20000; i++)
			sink = spinInner(sink, 10);
		System.out.println("paused");
		System.in.read();
		spinOuter(Long.parseLong(arguments[0]));
	}
}
