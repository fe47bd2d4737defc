"""Does fixed work beneath DEPTH different functions, and prints the seconds that it took: depth.py DEPTH ROUNDS"""
import sys
import time


def work():
    start = time.perf_counter()
    total = 0
    for _ in range(int(sys.argv[2])):
        for number in range(10000):
            total += number * number % 7
    print(time.perf_counter() - start)


levels = {"level_0": work}
depth = int(sys.argv[1]) - 2
exec("".join(f"def level_{n + 1}():\n    level_{n}()\n" for n in range(depth)), levels)
levels[f"level_{depth}"]()
