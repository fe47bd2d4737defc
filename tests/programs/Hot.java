public class Hot {
    static long hot(long x) {
        for (int i = 0; i < 1000; i++) x = (x ^ x >>> 7) * 0x9e3779b97f4a7c15L + 1;
        return x;
    }

    static long caller(long x) {
        for (int i = 0; i < 20; i++) x = hot(x);
        return x;
    }

    public static void main(String[] arguments) {
        long x = 1;
        for (int i = 0; i < 40000; i++) x = caller(x);
        System.out.println(x);
    }
}
