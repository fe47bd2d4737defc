import java.util.Scanner;

/** Runs one method and then another, and waits for a line after each. */
public class Phases {
    static long early(long x) {
        for (int i = 0; i < 1000; i++) x = (x ^ x >>> 7) * 0x9e3779b97f4a7c15L + 1;
        return x;
    }

    static long late(long x) {
        for (int i = 0; i < 1000; i++) x = (x ^ x >>> 9) * 0xd6e8feb86659fd93L + 3;
        return x;
    }

    public static void main(String[] arguments) {
        Scanner input = new Scanner(System.in);
        long x = 1;
        for (int phase = 0; phase < 3; phase++) {
            for (int i = 0; i < 400000; i++) x = phase == 0 || i % 4 == 0 ? early(x) : late(x);
            System.out.println(ProcessHandle.current().pid() + " " + x);
            input.nextLine();
        }
    }
}
