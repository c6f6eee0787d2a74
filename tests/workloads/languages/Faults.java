/**
 * Faults on null pointers in compiled code, which HotSpot handles with SIGSEGV, and ends well. Given
 * an argument, it then writes to address 0, which no JVM survives.
 */
public class Faults {
    static int lengthOf(int[] values) {
        return values.length;
    }

    public static void main(String[] arguments) throws Exception {
        for (int round = 0; round < 200_000; round++) {
            try {
                lengthOf(round % 50_000 == 49_999 ? null : new int[1]);
            } catch (NullPointerException expected) {
                System.gc();
            }
        }
        if (arguments.length > 0) {
            var field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
            field.setAccessible(true);
            ((sun.misc.Unsafe) field.get(null)).putAddress(0, 0);
        }
    }
}
