import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.RecursiveTask;

/** Prints the least milliseconds that fib(n) takes on two threads, in rounds that last 2 s in all. */
public class ForkJoinFib extends RecursiveTask<Integer> {
  private final int n;

  ForkJoinFib(int n) {
    this.n = n;
  }

  @Override
  protected Integer compute() {
    return fib(n);
  }

  static int fib(int n) {
    if (n < 2) return n;
    ForkJoinFib left = new ForkJoinFib(n - 1);
    left.fork();
    return fib(n - 2) + left.join();
  }

  public static void main(String[] args) {
    ForkJoinPool pool = new ForkJoinPool(2);
    double least = Double.MAX_VALUE;
    int result = 0;
    for (long end = System.nanoTime() + 2_000_000_000L; System.nanoTime() < end;) {
      long start = System.nanoTime();
      result = pool.invoke(new ForkJoinFib(Integer.parseInt(args[0])));
      least = Math.min(least, (System.nanoTime() - start) / 1e6);
    }
    System.out.println(result + " " + least);
  }
}
