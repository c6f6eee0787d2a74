// Locks synchronized|reentrant FLAG: eight threads that, while FLAG exists, queue for one lock.
import java.io.File;
import java.util.concurrent.locks.ReentrantLock;

public class Locks {
    static final ReentrantLock lock = new ReentrantLock();

    static void work(boolean reentrant, File flag) throws InterruptedException {
        while (true) {
            if (!flag.exists()) {
                Thread.sleep(20);
            } else if (reentrant) {
                lock.lock();
                Thread.sleep(5);
                lock.unlock();
            } else {
                synchronized (lock) {
                    Thread.sleep(5);
                }
            }
        }
    }

    public static void main(String[] arguments) {
        for (int i = 0; i < 8; i++) {
            new Thread(() -> {
                try {
                    work(arguments[0].equals("reentrant"), new File(arguments[1]));
                } catch (InterruptedException interrupted) {
                    System.exit(1);
                }
            }).start();
        }
        System.out.println("ready");
    }
}
